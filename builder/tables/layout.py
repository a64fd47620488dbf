"""What each column of a table is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from reelset.builder.sources.media import is_media
from reelset.builder.sources.urls import is_web
from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError

YOUTUBE_IDS = ("youtube_id", "ytid", "yt_id")
# The first that a table has names its videos.
LOCATIONS = (
    *("video_url", "content_url", "video_link", "url", "video_path", "file_name", "path", "file", "filename"),
    *("file_path", "filepath", *YOUTUBE_IDS, "link", "uri", "urls", "links", "video", "videos", "source"),
)
_UNIT = r"(_(s|secs?|seconds|ms|h?h_mm_ss|m?m_ss))?"
_START = re.compile(rf"((time|clip|segment)_)?(start|begin)(_?time|_timestamp)?{_UNIT}")
_END = re.compile(rf"((time|clip|segment)_)?(end|stop)(_?time|_timestamp)?{_UNIT}")
_DURATION = re.compile(rf"(duration|length){_UNIT}")


@dataclass(frozen=True)
class Layout:
    """What the user says of their tables, where the tables do not."""

    columns: tuple[str, ...] = ()  # the header, for tables without one
    url_column: str | None = None
    span_seconds: float | None = None  # for tables with a start and no end


class Chunk(NamedTuple):
    """Some rows of a table, as text."""

    columns: dict[str, pa.Array]  # by `plain_name`
    lines: Sequence[int]
    types: Columns  # those that the file itself declares
    span_seconds: float | None = None


class Roles(NamedTuple):
    location: str
    start: str | None
    end: str | None
    duration: str | None


def plain_name(header: object) -> str:
    """ "Start (s)" is start_s, and "contentUrl" is content_url."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub("(?i)youtube", "youtube", str(header))).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def plain_names(headers: Sequence[object]) -> list[str]:
    names: list[str] = []
    for number, header in enumerate(headers, 1):
        name = plain_name(header) or f"column_{number}"
        names.append(f"{name}_{number}" if name in names else name)
    return names


def looks_like_source(cell: str | None) -> bool:
    return bool(cell) and (is_web(text := str(cell).strip()) or is_media(text))


def roles_of(chunk: Chunk, layout: Layout, table: str) -> Roles:
    names = list(chunk.columns)
    start, end, duration = (_only(pattern, names, table) for pattern in (_START, _END, _DURATION))
    return Roles(_location(chunk, layout, table), start, end, duration if start and not end else None)


def _only(pattern: re.Pattern[str], names: list[str], table: str) -> str | None:
    found = [name for name in names if pattern.fullmatch(re.sub(r"(?<=[a-z])_\d+$", "", name))]
    if len(found) > 1 and pattern is not _DURATION:
        raise ReelsetError(f"{table} has the columns {' and '.join(found)}. Rename all but the one that gives spans.")
    return found[0] if found else None


def _location(chunk: Chunk, layout: Layout, table: str) -> str:
    names = list(chunk.columns)
    if layout.url_column and (name := plain_name(layout.url_column)) in names:
        return name
    samples = {name: values.drop_null()[:20].to_pylist() for name, values in chunk.columns.items()}
    fitting = [name for name in names if name in YOUTUBE_IDS or any(map(looks_like_source, samples[name]))]
    choices = [name for name in LOCATIONS if name in fitting][:1] or fitting or [n for n in LOCATIONS if n in names][:1]
    if len(choices or names) == 1 and (len(names) == 1 or not layout.url_column):
        return (choices or names)[0]
    problem = f"has no column {layout.url_column!r}" if layout.url_column else "does not say where its videos are"
    raise ReelsetError(f"{table} {problem}. Pass --url-column with one of its columns: {', '.join(names)}.")
