"""Which video a link names, told offline from the patterns of yt-dlp's extractors."""

import re
from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest
lazy from ahocorasick_rs import AhoCorasick
lazy from yt_dlp.extractor import gen_extractor_classes
lazy from yt_dlp.utils import variadic

from reelset.builder.sources.keywords import keywords
from reelset.builder.sources.urls import is_web, public_url, stable_url

# In the syntax that RE2 and Python share. yt-dlp takes a video's link that also names a playlist for the playlist.
YOUTUBE = (
    r"^(?i:https?://(?:[\w-]+\.)?(?:youtube(?:-nocookie)?\.com|youtu\.be))/"
    r"(?:(?:embed|v|e|shorts|live)/|(?:watch/?)?\?(?:[^#]*[&;])?v=)?(?P<id>[A-Za-z0-9_-]{11})(?:[/?&#].*)?$"
)
NOT_YOUTUBE = r"(?i)\.com/(?:embed/(?:videoseries|live_stream)|[\w-]{11}(?:[/?&#]|$))"
WATCH = "https://www.youtube.com/watch?v="
_YOUTUBE, _NOT_YOUTUBE = re.compile(YOUTUBE), re.compile(NOT_YOUTUBE)

_LIVE = re.compile(r"(?<=.)Live(?!Clip|VOD|Video|Session|UK)|(?:Twitch|LRT)Stream|Redirect|Shortener")
_MANY = re.compile(r"Channel|User|Playlist|Tab$|Series|Album|Page$|Dashboard|Event|Gallery|Program|Generic")
_SAME_VIDEO = re.compile(r"embed|player|iframe|reel|videos?|vod|ytbe")
_TELLING = re.compile(r"(?=.{6})(?:(?:\D*\d){3}|.*[a-z][A-Z])")
_SAFE = re.compile(r"[A-Za-z0-9_-]{1,64}")
_OWN_IDS = ("youtube", "vimeo", "dailymotion")


class Video(NamedTuple):
    platform: str
    id: str
    url: str

    @property
    def video_id(self) -> str:
        return f"{self.platform}-{self.id}"


def video_id_of(url: str) -> str | None:
    """The `video_id` of a platform's video. Other links have none: their id is the file's fingerprint."""
    video = identify(url)
    return video.video_id if video else None


def identify(url: str) -> Video | None:
    if video := youtube_video(url):
        return video
    extractor = index().extractor(url) if is_web(url) else None
    return video_of(extractor, url) if extractor else None


def youtube_video(url: str) -> Video | None:
    found = _YOUTUBE.match(url)
    return Video("youtube", found["id"], WATCH + found["id"]) if found and not _NOT_YOUTUBE.search(url) else None


def video_of(extractor: Any, url: str) -> Video | None:
    """The video behind a link that an extractor takes, or None for a channel, a playlist or a search."""
    if not gives_videos(extractor) or not (match := extractor._match_valid_url(url)):
        return None
    groups, platform = match.groupdict(), platform_of(extractor)
    if groups.get("is_playlist"):
        return None
    name = groups.get("id") or ""
    # A pattern's "id" may be a title or an episode's number, which many videos share.
    if not ((platform in _OWN_IDS and name) or _TELLING.match(name)):
        name = xxh3_64_hexdigest(re.sub(r"^\w+://(www\.)?", "", stable_url(url)).encode())
    elif not _SAFE.fullmatch(name):
        name = xxh3_64_hexdigest(name.encode())
    kind = _kind(extractor)
    page = re.search(r"[?&]p=(\d+)", url) if platform == "bilibili" else None
    part = page[1] if page else groups.get("index")  # one of a post's several videos
    name = "-".join(filter(None, [kind, name, part if part != "1" else ""]))
    return Video(platform, name, WATCH + name if platform == "youtube" and not kind else public_url(url))


@cache
def gives_videos(extractor: Any) -> bool:
    name, returns = extractor.ie_key(), extractor._RETURN_TYPE
    if _LIVE.search(name) or returns == "playlist":
        return False
    return returns == "video" or (not _MANY.search(name) if returns else name.endswith(("Embed", "Player")))


@cache
def _kind(extractor: Any) -> str:
    """What keeps Vimeo's event 7 apart from its video 7, but not a video from its embedded player."""
    return _SAME_VIDEO.sub("", extractor.ie_key().lower().removeprefix(platform_of(extractor)))


@cache
def platform_of(extractor: Any) -> str:
    """The name of the extractor's module: one for all kinds of link of a site."""
    module = vars(extractor).get("_module") or extractor.__module__
    return re.sub(r"[^a-z0-9]", "", module.partition(".extractor.")[2].partition(".")[0].lower())


class Index:
    """Finds the extractor that yt-dlp would choose, asking only those of which the link holds a keyword."""

    def __init__(self) -> None:
        self.extractors = [each for each in gen_extractor_classes() if each._VALID_URL and each.ie_key() != "Generic"]
        self.words = [frozenset().union(*map(keywords, variadic(each._VALID_URL))) for each in self.extractors]
        askers = defaultdict(list)
        for number, words in enumerate(self.words):
            for word in words:
                askers[word].append(number)
        self._always = askers.pop("", [])
        self._askers, self._search = list(askers.values()), AhoCorasick(list(askers))

    def extractor(self, url: str) -> Any:
        hits = self._search.find_matches_as_indexes(url.lower(), overlapping=True)
        for number in sorted({number for word, _, _ in hits for number in self._askers[word]}.union(self._always)):
            if self.extractors[number].suitable(url):
                return self.extractors[number]
        return None


index = cache(Index)
