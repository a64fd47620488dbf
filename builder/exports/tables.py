"""CSV that is safe to open in a spreadsheet."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow.parquet as pq

from reelset.loaders.manifest import SOURCES_TABLE

BOM = codecs.BOM_UTF8  # without it, Excel reads UTF-8 as the system's code page
END = b"\r\n"
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")  # with the full-width forms


def cells(values: Iterable[object]) -> bytes:
    """A line without its end. Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    return ",".join(map(_cell, values)).encode()


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"'


def write_sources(source: Path, draft: Path) -> None:
    """The origin and licence of each video, which must travel with the media."""
    with pq.ParquetFile(source / SOURCES_TABLE) as table, (draft / "sources.csv").open("wb") as file:
        names = [name for name in table.schema_arrow.names if name != "shards"]
        file.write(BOM + cells(names) + END)
        for batch in table.iter_batches(4096, columns=names):
            file.writelines(cells(row.values()) + END for row in batch.to_pylist())
