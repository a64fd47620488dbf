"""A table as rows of a listing."""

import gzip
import io
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.sources.cells import SITE_COLUMNS
from reelset.builder.sources.remote import reading, stream
from reelset.builder.sources.rows import Container, members, with_given
from reelset.builder.sources.secrets import Secrets
from reelset.builder.sources.urls import is_web, scrubbed
from reelset.builder.tables import values
from reelset.builder.tables.layout import YOUTUBE_IDS, Chunk, Layout, Roles, plain_name, roles_of
from reelset.builder.tables.places import Places
from reelset.builder.tables.text import read_text
from reelset.builder.tables.typed import EMBEDDED, read_json, read_parquet
from reelset.loaders.columns import Columns, ColumnType
from reelset.loaders.errors import ReelsetError


class Tables:
    """Reads the tables of one command. A column's type is the narrowest that holds its values in all of them."""

    def __init__(self, root: str | None, layout: Layout, secrets: Secrets, ignored: Counter[str]) -> None:
        self._root, self._layout, self._secrets, self._ignored = root, layout, secrets, ignored
        self._types: dict[str, list[ColumnType]] = {}

    @property
    def columns(self) -> Columns:
        return {name: kinds[0] if 0 < len(kinds) < 3 else "string" for name, kinds in self._types.items()}

    def read(self, table: Container) -> Iterator[pa.Table]:
        places, roles = Places(table, self._root, self._secrets), None
        for chunk in self._chunks(table):
            if table.dataset and not {EMBEDDED, "video_url", "file_name"} & chunk.columns.keys():
                self._ignored["tables without a video column"] += 1
                return
            if not chunk.lines:
                continue
            if EMBEDDED in chunk.columns:  # each row has a clip of its own, so its times tell where that came from
                roles = Roles(EMBEDDED, None, None, None)
            elif roles is None or roles.location not in chunk.columns or table.suffix.startswith((".json", ".ndjson")):
                roles = roles_of(chunk, self._layout, table.label)
            yield from self._rows(table, chunk, roles, places)

    def _chunks(self, table: Container) -> Iterator[Chunk]:
        with reading(table.location), ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(stream(table.location))
            if table.suffix == ".parquet":
                if is_web(table.location):
                    shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
                yield from read_parquet(file)
                return
            kind = table.suffix.removesuffix(".gz")
            text = io.TextIOWrapper(file if kind == table.suffix else gzip.GzipFile(fileobj=file), "utf-8-sig")
            try:
                if "json" in kind:
                    yield from read_json(text, table.label)
                else:
                    yield from read_text(text, table.label, kind == ".txt", self._layout)
            except UnicodeError as error:
                raise ReelsetError(f"{table.label} is not UTF-8 text ({error}). Save it as UTF-8.") from None

    def _rows(self, table: Container, chunk: Chunk, roles: Roles, places: Places) -> Iterator[pa.Table]:
        columns = {name: values.trimmed(each) for name, each in chunk.columns.items()}
        location = columns[roles.location]
        is_header = pc.equal(pc.utf8_lower(location), roles.location)  # of another file, joined to this one
        keep = pc.invert(is_header).fill_null(False)
        if keep.false_count:
            others = [pc.is_valid(each.filter(pc.is_null(location))) for each in columns.values()]
            if lost := max(each.true_count for each in others):
                self._ignored["table rows without a link or path"] += lost
            columns = {name: each.filter(keep) for name, each in columns.items()}

        def complain(row: int, problem: str) -> NoReturn:
            line = chunk.lines[pc.indices_nonzero(keep)[row].as_py()]
            unit = "Row" if table.suffix in (".parquet", ".json") else "Line"
            raise ReelsetError(f"{unit} {line} of {table.label} {scrubbed(problem)}.")

        times = values.spans(columns, roles, self._layout.span_seconds or chunk.span_seconds, complain)
        cells = self._cells({name: each for name, each in columns.items() if name not in roles[:3]}, chunk.types)
        given = values.as_json(times, cells) if times or cells else None
        if roles.location == EMBEDDED:
            found = map(json.loads, columns[EMBEDDED].to_pylist())
            entries = [
                (f"{line - 1}", size, ["parquet", *at]) for line, (size, *at) in zip(chunk.lines, found, strict=True)
            ]
            yield with_given(members(table, entries, self._secrets), given)
        else:
            has_ids = roles.location in (*YOUTUBE_IDS, plain_name(self._layout.url_column or ""))
            yield from places.rows(columns[roles.location], given, has_ids, bool(times), complain)

    def _cells(self, columns: dict[str, pa.Array], declared: Columns) -> dict[str, pa.Array]:
        cells = {}
        for name, column in columns.items():
            if name.startswith("column_") and column.null_count == len(column):  # a spreadsheet's margin
                continue
            cell = f"meta_{name.removeprefix('meta_')}".replace("meta_licence", "meta_license")
            cell = f"meta_{name}" if cell in cells else cell
            kinds = self._types.get(cell, ["bool", "int64", "float64"])
            if cell in SITE_COLUMNS or (name not in declared and f"_{name}".endswith("_id")):
                kinds = []
            elif name in declared:
                kinds = [
                    kind for kind in kinds if kind == declared[name] or (kind, declared[name]) == ("float64", "int64")
                ]
            else:
                kinds = values.fitting_types(column, kinds)
            self._types[cell], cells[cell] = kinds, column
        return cells
