"""Lists and delimited tables, with or without a header, a title or comments above it."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import pyarrow as pa

from reelset.builder.sources.rows import CHUNK
from reelset.builder.tables.layout import LOCATIONS, Chunk, Layout, looks_like_source, plain_name, plain_names
from reelset.loaders.errors import ReelsetError

_Header = tuple[list[str], str, int]  # names, delimiter, line number
_DELIMITERS = "\t;,|"
_TOP = 100  # lines in which the header must be
_VGGSOUND = re.compile(r"[\w-]{11},\d+,.+,(train|test)\s*")
_TIMES = re.compile(r".*\S[\s,;]+\d[\d:.]*[\s,;]+\d[\d:.]*\s*")


def read_text(file: IO[str], table: str, is_list: bool, layout: Layout) -> Iterator[Chunk]:
    top = list(islice(file, _TOP))
    data = [line for line in top if line.strip(f'{_DELIMITERS} "\r\n') and not line.lstrip().startswith("#")]
    seconds = None
    if not data:
        return _read_list(chain(top, file), 0)
    if layout.columns:
        names, skip = plain_names(layout.columns), 0
        delimiter = next((each for each in f"{_DELIMITERS} " if len(_cells(data[0], each)) == len(names)), "")
        if not delimiter:
            raise ReelsetError(f"--columns gives {len(names)} names, which does not fit the first row of {table}.")
    elif header := _header(top, is_list, layout):
        names, delimiter, skip = header
    elif all(map(_VGGSOUND.fullmatch, data)):
        names, delimiter, skip, seconds = ["youtube_id", "start", "label", "split"], ",", 0, 10.0
    elif any(map(_TIMES.fullmatch, data) if is_list else map(_has_several, data)):
        raise ReelsetError(f"{table} has several columns and no header. Name them, as in --columns url,start,end.")
    else:
        return _read_list(chain(top, file), 0, "" if is_list else _DELIMITERS)
    if len(names) == 1:
        return _read_list(chain(top[skip:], file), skip, "" if is_list else _DELIMITERS, names[0])
    return _read_rows(chain(top[skip:], file), skip, names, delimiter, table, seconds)


def _cells(line: str, delimiter: str) -> list[str]:
    """Without the empty ones that a spreadsheet leaves at the end."""
    cells = next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _has_several(line: str) -> bool:
    return any(sum(map(bool, _cells(line, each))) > 1 for each in _DELIMITERS)


def _header(top: list[str], is_list: bool, layout: Layout) -> _Header | None:
    """AudioSet's header is a comment."""
    known = {*LOCATIONS, plain_name(layout.url_column or "url")}
    found: _Header | None = None
    above: _Header | None = None  # the last line that could be one
    for number, line in enumerate(top, 1):
        splits = {each: _cells(line.lstrip("# "), each) for each in _DELIMITERS}
        delimiter = max(splits, key=lambda each: len(splits[each]))
        if line.startswith("#"):
            is_data = False
        elif found and len(_cells(line, found[1])) >= len(found[0]) > 1:
            return found
        else:
            is_data = any(looks_like_source(cell) for cells in splits.values() for cell in cells)
        if is_data:
            fits = above and not is_list and len(_cells(line, above[1])) <= len(above[0])
            return found or (above if fits else None)
        if splits[delimiter]:
            names = plain_names(splits[delimiter])
            above = None if line.startswith("#") else (names, delimiter, number)
            if known.intersection(names) and (above or len(names) > 1):
                found = names, delimiter, number
    return found


def _read_list(lines: Iterator[str], done: int, padding: str = "", name: str = "url") -> Iterator[Chunk]:
    while chunk := list(islice(lines, CHUNK)):
        values = [line.strip().strip(padding).strip('"') for line in chunk]
        column = pa.array([value if value and value[0] != "#" else None for value in values], pa.string())
        yield Chunk({name: column}, range(done + 1, done + len(chunk) + 1), {})
        done += len(chunk)


def _read_rows(
    lines: Iterator[str], skipped: int, names: list[str], delimiter: str, table: str, seconds: float | None
) -> Iterator[Chunk]:
    csv.field_size_limit(1 << 24)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width = len(names)
    while True:
        cells: list[str] = []  # flat, as a list for each row would keep the garbage collector busy
        numbers, before = [], reader.line_num
        line = before + skipped + 1
        try:
            for row in islice(reader, CHUNK):
                if len(row) != width or row[0][:2] == "# ":
                    row = _fitted(row, width, f"Line {line} of {table}")
                cells += row
                numbers.append(line)
                line = reader.line_num + skipped + 1
        except csv.Error as error:
            raise ReelsetError(f"Line {line} of {table} has a stray quotation mark ({error}).") from None
        if not numbers:
            return
        yield Chunk(
            {name: pa.array(cells[at::width], pa.string()) for at, name in enumerate(names)}, numbers, {}, seconds
        )


def _fitted(row: list[str], width: int, where: str) -> list[str]:
    if row and row[0].startswith("#") and (len(row) < width or row[0].startswith("# ")):
        return [""] * width
    if any(cell.strip() for cell in row[width:]):
        raise ReelsetError(f"{where} has more cells than its {width} columns. Quote a value that holds the delimiter.")
    return (row + [""] * width)[:width]
