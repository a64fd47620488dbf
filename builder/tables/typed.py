"""JSON and Parquet tables."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.sources.rows import CHUNK
from reelset.builder.tables.layout import Chunk, plain_name, plain_names
from reelset.loaders.columns import Columns, ColumnType
from reelset.loaders.errors import ReelsetError

EMBEDDED = "\0embedded"  # a column of ours: where in the file a row's video lies


def read_json(file: IO[str], table: str) -> Iterator[Chunk]:
    """One object a line, or one list of them."""
    records = _records(file, table)
    while chunk := list(islice(records, CHUNK)):
        rows = [row if isinstance(row, dict) else {"url": row} for _, row in chunk]
        columns: dict[str, pa.Array] = {}
        types: Columns = {}
        for key in dict.fromkeys(chain.from_iterable(rows)):
            name, values = plain_name(key) or "column", [row.get(key) for row in rows]
            kinds = set(map(type, values))
            if kinds & {str, list, dict}:
                types[name] = "string"
            column = pa.array(values if kinds <= {str, type(None)} else list(map(_text, values)), pa.string())
            columns[name] = pc.coalesce(columns[name], column) if name in columns else column
        yield Chunk(columns, [line for line, _ in chunk], types)


def _records(file: IO[str], table: str) -> Iterator[tuple[int, Any]]:
    decode = json.JSONDecoder().decode
    for number, line in enumerate(file, 1):
        try:
            if line.lstrip().startswith("["):
                yield from enumerate(decode(line + file.read()), 1)
            elif line.strip():
                yield number, decode(line)
        except json.JSONDecodeError as error:
            at = number + (error.lineno - 1 if line.lstrip().startswith("[") else 0)
            raise ReelsetError(
                f"Line {at} of {table} is not valid JSON ({error.msg}). Write one object a line, or a list of objects."
            ) from None


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return None if value != value else repr(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def read_parquet(file: IO[bytes]) -> Iterator[Chunk]:
    """The bytes of a video column, as `datasets` writes one, are not read here. Other media columns are left out."""
    parquet = pq.ParquetFile(file)
    fields = list(parquet.schema_arrow)
    video = _video_column(parquet.schema_arrow)
    kept = [each for each in fields if "binary" not in str(each.type) and not each.name.startswith("__index_level")]
    names = plain_names([each.name for each in kept])
    types = {name: _type(each.type) for name, each in zip(names, kept, strict=True)}
    done = 0
    for group in range(parquet.num_row_groups):
        read, row = [each.name for each in kept] + [f"{video}.path"] * bool(video), 0
        size = video and _embedded_bytes(parquet.metadata.row_group(group), video)
        for batch in parquet.iter_batches(CHUNK, [group], read, use_threads=False):
            columns = {name: _as_text(batch[each.name]) for name, each in zip(names, kept, strict=True)}
            if size:
                places = (json.dumps([size, video, group, at]) for at in range(row, row + len(batch)))
                columns[EMBEDDED] = pa.array(places, pa.string())
            elif video:
                columns["video_url"] = batch[video].field("path").cast(pa.string())
            yield Chunk(columns, range(done + 1, done + len(batch) + 1), types)
            done, row = done + len(batch), row + len(batch)


def _video_column(schema: pa.Schema) -> str | None:
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    cells = [each.name for each in schema if pa.types.is_struct(each.type) and {*each.type.names} == {"bytes", "path"}]
    return next((name for name in cells if features.get(name, {}).get("_type", name.title()) == "Video"), None)


def _embedded_bytes(group: pq.RowGroupMetaData, video: str) -> int:
    """Of an average row, or 0 if the column holds only paths."""
    columns = map(group.column, range(group.num_columns))
    size = next(each for each in columns if each.path_in_schema == f"{video}.bytes").total_uncompressed_size
    return size // group.num_rows if size > 200 * group.num_rows > 0 else 0


def _type(kind: pa.DataType) -> ColumnType:
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return "int64"
    return "float64" if pa.types.is_floating(kind) else "bool" if pa.types.is_boolean(kind) else "string"


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_duration(column.type):
        column = pc.divide(column.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.float64(), safe=False), 1e9)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_nested(column.type):
        return pa.array(list(map(_text, column.to_pylist())), pa.string())
    return column.cast(pa.string())
