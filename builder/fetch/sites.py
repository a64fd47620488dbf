"""A video that yt-dlp finds on a page. It picks and fetches the formats, and runs no other program on them."""

import re
from pathlib import Path
from typing import Any

from yt_dlp.downloader import get_suitable_downloader
from yt_dlp.downloader.external import ExternalFD
from yt_dlp.downloader.fragment import FragmentFD
from yt_dlp.downloader.http import HttpFD
from yt_dlp.postprocessor import FFmpegPostProcessor

from reelset.builder.extract.outcome import SourceError
from reelset.builder.fetch.causes import check_license, plain
from reelset.builder.fetch.fetched import Facts, Fetched
from reelset.builder.fetch.options import NO_FFMPEG
from reelset.builder.fetch.settings import DownloadSettings
from reelset.builder.fetch.subtitles import cues_of
from reelset.builder.fetch.visit import Visit
from reelset.builder.recipe import Recipe
from reelset.builder.sources.media import MEDIA_SUFFIXES
from reelset.builder.sources.platforms import platform_of, video_of, youtube_video
from reelset.builder.sources.urls import scrubbed
lazy from reelset.builder.fetch.merge import merge

_ANY_SITE = ("generic", "genericembeds")


def from_site(
    client: Any, url: str, extractor: Any, license: str | None, folder: Path, visit: Visit, recipe: Recipe
) -> Fetched:
    if extractor and extractor._RETURN_TYPE == "playlist":
        raise SourceError("not a video", "it is a channel, a playlist or a search")
    FFmpegPostProcessor._ffmpeg_location.set(NO_FFMPEG)  # in this thread, for code that does not see the options
    client.params["paths"] = {"home": str(folder)}
    visit.polite = False
    visit.expect_pages()
    found = client.extract_info(url, download=False, process=False)
    language = found and found.get("language")  # choosing formats replaces it with theirs, even if they have none
    info = _single(client, found and client.process_ie_result(found, download=False), extractor)
    info["language"] = info.get("language") or language
    if info.get("is_live") or info.get("live_status") in ("is_live", "is_upcoming"):
        raise SourceError("live", "it is a live stream that has not ended")
    if (info.get("duration") or 0) > recipe.limits.max_hours * 3600:
        raise SourceError("too long", f"{info['duration'] / 3600:.3g} hours is past limits.max_hours")
    if (rule := client.params.get("match_filter")) and (reason := rule(info, incomplete=False)):
        raise SourceError("filtered", plain(str(reason)))
    check_license(license or info.get("license"), visit.settings)

    finder: Any = type(client.get_info_extractor(info["extractor_key"]))
    platform = None if platform_of(finder) in _ANY_SITE else platform_of(finder)
    video = youtube_video(url) or (extractor and video_of(extractor, url))
    video = video or (platform and video_of(finder, info["webpage_url"]))
    facts = Facts(video.video_id if video else None, _cells(info, platform))
    visit.polite = platform is None
    if visit.settings.subtitles:
        _add_subtitles(client, info, facts, folder, visit.settings)

    visit.expect_media()
    formats = info.get("requested_formats") or [info]
    visit.check_size(sum(each.get("filesize") or 0 for each in formats))
    shared = {key: value for key, value in info.items() if key != "requested_formats"}
    parts = [_download(client, shared | each, folder / str(number)) for number, each in enumerate(formats)]
    if len(parts) > 1:
        return Fetched(merge(parts, folder, recipe.limits.max_pixels), facts)
    suffix = f".{info.get('ext')}" if f".{info.get('ext')}" in MEDIA_SUFFIXES else ""
    return Fetched(parts[0].rename(folder / f"media{suffix}"), facts)


def _single(client: Any, info: dict[str, Any] | None, extractor: Any) -> dict[str, Any]:
    """A page with one video counts as that video."""
    if info and "entries" in info:
        entries = list(info["entries"])
        if len(entries) != 1 or (extractor and extractor.ie_key() == "YoutubeTab"):
            raise SourceError("not a video", "it lists several videos" if entries else "it lists no video")
        info = entries[0]
        if info and info.get("_type", "video") != "video":
            info = client.process_ie_result(info, download=False)
    if not info or "entries" in info:
        raise SourceError("not a video", "it is a playlist")
    return info


def _download(client: Any, info: dict[str, Any], path: Path) -> Path:
    downloader = get_suitable_downloader(info, client.params)
    if not downloader or issubclass(downloader, ExternalFD) or not issubclass(downloader, HttpFD | FragmentFD):
        raise SourceError("unsupported stream", f"its protocol, {info['protocol']}, would need another program")
    if not client.dl(str(path), info)[0] or not path.is_file():
        raise SourceError("cut short", "yt-dlp did not finish the download")
    return path


def _cells(info: dict[str, Any], platform: str | None) -> dict[str, str | None]:
    cells = {
        "title": info.get("title"),
        "author": info.get("uploader") or info.get("channel") or next(iter(info.get("creators") or ()), None),
        "platform": platform,
        "category": next(iter(info.get("categories") or ()), None),
        "language": info.get("language"),
        "upload_date": re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", info.get("upload_date") or ""),
        "license": info.get("license"),
    }
    return {f"meta_{name}": _text(value) if value else None for name, value in cells.items()}


def _text(value: object) -> str:
    return scrubbed(str(value)).encode(errors="ignore").decode()


def _add_subtitles(client: Any, info: dict[str, Any], facts: Facts, folder: Path, settings: DownloadSettings) -> None:
    """Of the first language in the user's order that the video has."""
    tracks = {
        name: each for name, each in (info.get("requested_subtitles") or {}).items() if each["ext"] in ("vtt", "srt")
    }
    language = next((name for name in (*settings.subtitles, *tracks) if name in tracks), None)
    facts.cells["meta_subtitles_language"] = language
    if language:
        track = {"http_headers": info.get("http_headers"), "id": info["id"]} | tracks[language]
        text = track.get("data") or _download(client, track, folder / "subtitles").read_text("utf-8", "replace")
        facts.cues = cues_of(_text(text))
