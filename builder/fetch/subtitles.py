"""WebVTT and SubRip as cues."""

import html
import re

from reelset.builder.fetch.fetched import Cue

_TIME = r"(?:(\d{1,4}):)?(\d\d):(\d\d[.,]\d{1,9})"
# A cue's text ends at an empty line, or where the next cue starts, with or without its number.
_CUE = re.compile(rf"{_TIME}[ \t]*-->[ \t]*{_TIME}.*\n((?:(?!(?:\d+ *\n)?[\d:.,]+[ \t]*-->).+\n?)*)")
_TAG = re.compile(r"<[^<> ][^<>]*>")


def cues_of(text: str) -> list[Cue]:
    """Automatic subtitles scroll, repeating each line in the next cue. A line is kept where it first shows."""
    cues: list[Cue] = []
    shown: list[str] = []
    for found in _CUE.finditer(text.replace("\r\n", "\n")):
        start, end = (_seconds(*found.groups()[at : at + 3]) for at in (0, 3))
        lines = [words for line in html.unescape(_TAG.sub("", found[7])).split("\n") if (words := line.strip())]
        scrolls = bool(cues) and lines[:1] == shown[-1:] and (len(lines) > 1 or end - start < 0.1)
        if new := lines[scrolls:]:
            cues.append((start, end, " ".join(new)))
        shown = lines
    return cues


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
