"""yt-dlp's options: the least resolution that the recipe needs, under the user's own."""

import optparse
from typing import Any

import yt_dlp

from reelset.builder.fetch.settings import Access
from reelset.builder.recipe import Recipe
from reelset.loaders.errors import ReelsetError

_USUAL_SIDES = (144, 240, 360, 480, 720, 1080, 1440, 2160, 4320)
CLIP_SIDE = 720
NO_FFMPEG = "/dev/null/ffmpeg"  # it would open addresses of its own, past our checks


class _Silent:
    """yt-dlp's messages quote links with their tokens."""

    def debug(self, message: str) -> None:
        pass

    warning = error = debug


def short_side(recipe: Recipe) -> int:
    if recipe.download.short_side:
        return recipe.download.short_side
    extract = recipe.extract
    needs = {
        "audio-image-text": extract.pairs.size,
        "video": extract.video.short_side or CLIP_SIDE,
        "audio": extract.scenes.analysis_width * 9 // 16,  # its rows follow the picture's scenes
        "frame": extract.frame.short_side,
    }
    need = max(needs[config] for config in extract.configs)
    return next((side for side in _USUAL_SIDES if side >= need), need)


def yt_dlp_options(recipe: Recipe, access: Access) -> dict[str, Any]:
    settings, configs = recipe.download, recipe.extract.configs
    tries = str(settings.attempts - 1)
    ours = ["--xff", "never", "--no-playlist", "--socket-timeout", str(settings.timeout_seconds)]
    ours += ["--retries", tries, "--fragment-retries", tries, "--extractor-retries", tries]
    if configs == ("audio",) and recipe.extract.audio.window_seconds:
        ours += ["--format", "ba/b"]
    else:
        ours += ["--format", "bv/b" if configs == ("frame",) else "bv*+ba/b"]
    if settings.subtitles:
        ours += ["--write-subs", "--write-auto-subs", "--sub-format", "vtt/srt"]
        ours += ["--sub-langs", ",".join(settings.subtitles)]
    try:
        options = yt_dlp.parse_options([*ours, *access.yt_dlp])
    except optparse.OptParseError as error:
        raise ReelsetError(f"yt-dlp refuses its options: {str(error).strip().rpartition('error: ')[2]}") from None
    if options.urls:
        raise ReelsetError("--yt-dlp takes options only, such as --yt-dlp '--cookies cookies.txt'.")
    # H.264 and AAC decode fastest, and clips can keep their packets.
    order = [*options.ydl_opts["format_sort"], "lang", f"res:{short_side(recipe)}", "vcodec:h264", "acodec:aac"]
    return options.ydl_opts | {
        "format_sort": order,
        "logger": _Silent(),
        "verbose": False,
        "noprogress": True,
        "ignoreerrors": False,
        "skip_unavailable_fragments": False,
        "extract_flat": "in_playlist",
        "playlist_items": "1:2",
        "postprocessors": [],
        "external_downloader": {"default": "native"},
        "ffmpeg_location": NO_FFMPEG,
    }
