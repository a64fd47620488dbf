"""A table's times and other cells, checked and written as one JSON object a row without a loop over rows."""

import json
from collections.abc import Callable
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.sources.urls import MAY_HOLD_SECRET, scrubbed
from reelset.builder.tables.layout import Roles
from reelset.loaders.columns import ColumnType

Complain = Callable[[int, str], NoReturn]  # about a row of a chunk

_PLAIN = r"^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_CLOCK = r"^(?:(?:(?P<h>\d+)(?::|h *))?(?P<m>\d+)(?::|m(?:in)? *))?(?P<s>\d+(?:[.,]\d+)?) *(?:s|sec|seconds)?$"
_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"
_LATEST = 1e9  # seconds; a later time is a date, or in another unit
_INT = r"-?(0|[1-9]\d{0,17})"
_TYPES: dict[ColumnType, str] = {
    "bool": r"^(?i:true|false)$",
    "int64": f"^{_INT}$",
    "float64": rf"^({_INT}|-?(0|[1-9]\d*)?\.\d+([eE][+-]?\d+)?|-?\de-\d+)$",
}


def first(mask: pa.Array) -> int | None:
    return place if (place := pc.index(mask, True).as_py()) >= 0 else None


def changed(values: pa.Array, mask: pa.Array, change: Callable[[str], str]) -> pa.Array:
    mask = mask.fill_null(False)
    if not mask.true_count:
        return values
    return pc.replace_with_mask(values, mask, pa.array(map(change, values.filter(mask).to_pylist()), pa.string()))


def trimmed(values: pa.Array) -> pa.Array:
    values = pc.utf8_trim(values, " \t\r\n\xa0\u200b\ufeff")
    return pc.if_else(pc.equal(values, ""), None, values)


def seconds(values: pa.Array, name: str, complain: Complain) -> pa.Array:
    if pc.all(pc.match_substring_regex(values, _PLAIN), min_count=0).as_py():
        return pc.divide(values.cast(pa.float64()), 1000.0 if name.endswith("_ms") else 1.0)
    parts = pc.extract_regex(values, _CLOCK)
    if (row := first(pc.and_(pc.is_valid(values), pc.is_null(parts)))) is not None:
        complain(row, f"has {values[row].as_py()!r} as its {name}. Write seconds (90.5) or a clock time (1:30.5)")
    if (row := first(pc.match_substring_regex(values, _THOUSANDS))) is not None:
        complain(row, f"has {values[row].as_py()!r} as its {name}, which can be read two ways. Use a decimal point")
    if name.endswith("_ms") and (row := first(pc.match_substring_regex(values, "[:hms]"))) is not None:
        complain(row, f"has {values[row].as_py()!r} as its {name}, which must be a number of milliseconds")
    total = pa.scalar(0.0)
    for part in parts.flatten():
        number = pc.if_else(pc.equal(part, ""), "0", pc.replace_substring(part, ",", "."))
        total = pc.add(pc.multiply(total, 60.0), number.cast(pa.float64()))
    return pc.divide(total, 1000.0 if name.endswith("_ms") else 1.0)


def spans(columns: dict[str, pa.Array], roles: Roles, length: float | None, complain: Complain) -> dict[str, pa.Array]:
    """`start` and `end`. An empty one means the video's own."""
    start, end, duration = (seconds(columns[name], name, complain) if name else None for name in roles[1:])
    if end is None and start is not None:
        if not length and duration is None and (row := first(pc.is_valid(start))) is not None:
            complain(row, "has a start and no end. Add a column `end`, or pass --span-seconds")
        end = pc.add(start, length or 0) if length or duration is None else pc.add(start.fill_null(0), duration)
    for name, times in (("start", start), ("end", end)):
        if times is not None and (row := first(pc.greater(times, _LATEST))) is not None:
            complain(row, f"has {times[row].as_py():g} s as its {name}, which is no time within a video")
    if end is not None and (row := first(pc.less_equal(end, 0 if start is None else start.fill_null(0)))) is not None:
        complain(row, f"ends at {end[row].as_py():g} s, which is not after its start")
    return {name: times for name, times in (("start", start), ("end", end)) if times is not None}


def fitting_types(values: pa.Array, among: list[ColumnType]) -> list[ColumnType]:
    """The types other than text that can hold all of the values. "007" is text."""
    values = values.drop_null()
    fits = (kind for kind in among if pc.all(pc.match_substring_regex(values, _TYPES[kind]), min_count=0).as_py())
    return list(fits)


def as_json(times: dict[str, pa.Array], cells: dict[str, pa.Array]) -> pa.Array:
    """To be read with `strict=False`, as line breaks are not escaped."""
    texts = {name: values.cast(pa.string()) for name, values in times.items()}
    for name, values in cells.items():
        values = changed(values, pc.match_substring_regex(values, f"://.*(?:{MAY_HOLD_SECRET})|://[^/]*@"), scrubbed)
        escaped = pc.replace_substring(pc.replace_substring(values, "\\", "\\\\"), '"', '\\"')
        texts[name] = pc.binary_join_element_wise('"', escaped, '"', "")
    pieces = (
        piece
        for number, (name, text) in enumerate(texts.items())
        for piece in (f"{',' if number else '{'}{json.dumps(name)}:", text)
    )
    return pc.binary_join_element_wise(*pieces, "}", "", null_handling="replace", null_replacement="null")
