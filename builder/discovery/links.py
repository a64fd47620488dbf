"""The video links of a WAT file. One keyword search of a page's links leaves few for Python to look at."""

import gzip
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any, NamedTuple
from urllib.parse import urljoin

import msgspec
from ahocorasick_rs import BytesAhoCorasick, Implementation
from fastwarc.warc import ArchiveIterator, WarcRecordType
from xxhash import xxh3_64_hexdigest
from yt_dlp.utils import variadic

from reelset.builder.sources.media import url_suffix
from reelset.builder.sources.platforms import YOUTUBE, Video, gives_videos, index, platform_of, video_of, youtube_video
from reelset.builder.sources.urls import is_web, public_url, scrubbed
from reelset.loaders.errors import ReelsetError, nearest

DIRECT = "direct"
# Fewer than a folder is searched for: on the web, `.ts` is TypeScript or a few seconds of a stream.
DIRECT_SUFFIXES = (
    *(".mp4", ".m4v", ".webm", ".mkv", ".mov", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".mpeg", ".3gp"),
    *(".m3u8", ".mpd"),
)
LONGEST_URL = 2000  # some extractors' patterns take quadratic time
_ORIGIN = re.compile(r"(https?:)//[^/?#]+")
_ABSOLUTE = ("https://", "http://")
Words = tuple[int, ...]  # keywords, by number
_VIDEO_TAGS = re.compile(r"(og:video|twitter:player)(:url|:secure_url|:stream)?")


class Link(NamedTuple):
    url: str
    platform: str
    id: str
    text: str | None
    page: str


class _Link(msgspec.Struct, gc=False):
    url: str = ""
    text: str = ""
    title: str = ""


class _Meta(msgspec.Struct, gc=False):
    property: str = ""
    name: str = ""
    content: str = ""


class _Head(msgspec.Struct, rename="pascal"):
    base: str = ""
    metas: list[_Meta] = []


class _Html(msgspec.Struct, rename="pascal"):
    head: _Head = msgspec.field(default_factory=_Head)
    links: list[_Link] = []


class _Response(msgspec.Struct):
    html: _Html | None = msgspec.field(default=None, name="HTML-Metadata")


class _Payload(msgspec.Struct):
    response: _Response | None = msgspec.field(default=None, name="HTTP-Response-Metadata")


class _Header(msgspec.Struct):
    page: str = msgspec.field(default="", name="WARC-Target-URI")


class _Envelope(msgspec.Struct):
    header: _Header = msgspec.field(name="WARC-Header-Metadata")
    payload: _Payload = msgspec.field(name="Payload-Metadata")


class _Record(msgspec.Struct, rename="pascal"):
    envelope: _Envelope


def direct_video(url: str) -> Video | None:
    if url_suffix(url) not in DIRECT_SUFFIXES:
        return None
    public = public_url(url)
    host, _, path = public.partition("//")[2].partition("/")
    return Video(DIRECT, xxh3_64_hexdigest(f"{host.lower().removeprefix('www.')}/{path}".encode()), public)


def checked_platforms(names: Collection[str]) -> list[str]:
    chosen = sorted({name.strip().lower() for name in names})
    known = {DIRECT, *(platform_of(each) for each in index().extractors if gives_videos(each))} if chosen else set()
    for name in set(chosen) - known:
        raise ReelsetError(f"There is no platform {name!r}. Did you mean {nearest(name, known)!r}?")
    return chosen


class Scanner:
    """`pages` and `unreadable` count the records that it has seen."""

    def __init__(self, platforms: Collection[str] = ()) -> None:
        self.pages = self.unreadable = 0
        self._platforms, self._index = platforms, index()
        askers: defaultdict[str, list[Any]] = defaultdict(list)
        for extractor, words in zip(self._index.extractors, self._index.words, strict=True):
            if gives_videos(extractor) and (not platforms or platform_of(extractor) in platforms):
                for word in words:
                    askers[word or "http"] += variadic(extractor._VALID_URL)
        for suffix in DIRECT_SUFFIXES if not platforms or DIRECT in platforms else ():
            askers[suffix].append("")
        for word in ("youtube", "youtu.be") if not platforms or "youtube" in platforms else ():
            askers[word].append(YOUTUBE)
        self._askers = list(askers.values())
        self._matchers = lru_cache(1 << 14)(self._compiled)
        self._search = BytesAhoCorasick([word.encode() for word in askers], implementation=Implementation.DFA)
        self._decode = msgspec.json.Decoder(_Record).decode
        self._video = lru_cache(1 << 16)(self._identify)

    def scan(self, stream: IO[bytes]) -> Iterator[Link]:
        last = 0
        for record in ArchiveIterator(stream, WarcRecordType.metadata, parse_http=False):
            size, last, payload = record.content_length, record.stream_pos or 0, record.reader.read()
            if len(payload) < size:
                raise EOFError("it ends in the middle of a record")
            envelope = self._envelope(payload) if b'"HTML-Metadata"' in payload else None
            if envelope and (response := envelope.payload.response) and response.html:
                self.pages += 1
                yield from self._links(envelope.header.page, response.html)
        if stream.seekable():
            _check_end(stream, last)

    def _envelope(self, payload: bytes) -> _Envelope | None:
        with suppress(ValueError):
            return self._decode(payload).envelope
        with suppress(ValueError):  # Common Crawl cuts link texts in mid-character, which only Python's parser bears
            record = json.loads(payload.decode(errors="ignore"), strict=False)
            return self._decode(json.dumps(record, ensure_ascii=False).encode(errors="ignore")).envelope
        self.unreadable += 1
        return None

    def _links(self, page: str, html: _Html) -> Iterator[Link]:
        links = html.links
        for meta in html.head.metas:
            if _VIDEO_TAGS.fullmatch(meta.property or meta.name):
                links.append(_Link(meta.content))
        base = _absolute(page, html.head.base) or page
        for link, words in self._candidates(base, links):
            if len(url := _absolute(base, link.url)) > LONGEST_URL:
                continue
            for matches in self._matchers(words):  # most fail here, which is far quicker than asking yt-dlp
                if matches(url):
                    break
            else:
                continue
            if video := self._video(url):
                text = " ".join((link.text or link.title).split())
                yield Link(video.url, video.platform, video.id, scrubbed(text) or None, public_url(page))

    def _candidates(self, base: str, links: list[_Link]) -> Iterator[tuple[_Link, Words]]:
        """The links that hold keywords, or that are relative to a page that does."""
        urls = "\0".join([link.url for link in links]).encode().lower()
        found: dict[int, Words] = {}
        number = place = 0
        for word, _, end in self._search.find_matches_as_indexes(urls, overlapping=True):
            number, place = number + urls.count(b"\0", place, end), end
            found[number] = (*found.get(number, ()), word)
        if number + urls.count(b"\0", place) >= len(links) > 0:  # a link holds the separator, and is no address
            yield from self._candidates(base, [link for link in links if "\0" not in link.url])
        elif hits := self._search.find_matches_as_indexes(base.encode().lower(), overlapping=True):
            inherited = tuple(word for word, _, _ in hits)
            for number, link in enumerate(links):
                yield link, found.get(number, ()) + (() if link.url.startswith(_ABSOLUTE) else inherited)
        else:
            yield from ((links[number], words) for number, words in found.items())

    def _compiled(self, words: Words) -> list[Callable[[str], object]]:
        return [re.compile(each).match for each in dict.fromkeys(each for word in words for each in self._askers[word])]

    def _identify(self, url: str) -> Video | None:
        if not is_web(url):
            return None
        if not (video := youtube_video(url)):
            extractor = self._index.extractor(url)
            video = (extractor and video_of(extractor, url)) or direct_video(url)
        return video if video and (not self._platforms or video.platform in self._platforms) else None


def _absolute(base: str, url: str) -> str:
    url = url.strip().replace("&amp;", "&")
    if url[:1] == "/" and "/." not in url and (origin := _ORIGIN.match(base)):  # urljoin takes ten times as long
        return (origin[1] if url[1:2] == "/" else origin[0]) + url
    try:
        return url if not url or url.startswith(_ABSOLUTE) else urljoin(base, url)
    except ValueError:  # such as "http://[" in a page
        return ""


def _check_end(stream: IO[bytes], last: int) -> None:
    """FastWARC takes a file that was cut short for a shorter file. Python's gzip raises."""
    stream.seek(last)
    if stream.read(2) == b"\x1f\x8b":
        stream.seek(last)
        gzip.GzipFile(fileobj=stream).seek(0, io.SEEK_END)
