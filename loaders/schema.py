"""Columns as Arrow schemas, and rows as Arrow batches."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from reelset.loaders.columns import MEDIA_TYPES, Columns, ColumnType, Row

MEDIA = pa.struct([("bytes", pa.binary()), ("path", pa.string())])

# sources.parquet: one row for each video that gave rows.
SOURCES = pa.schema(
    [
        ("video_id", pa.string()),
        ("source", pa.string()),
        ("collection", pa.string()),
        ("license", pa.string()),
        ("split", pa.string()),
        ("duration", pa.float64()),
        ("shards", pa.list_(pa.string())),
    ]
)


def _feature(kind: ColumnType) -> dict[str, str]:
    return {"_type": kind.title()} if kind in MEDIA_TYPES else {"dtype": kind, "_type": "Value"}


def arrow_schema(columns: Columns) -> pa.Schema:
    """The schema of a shard. Its metadata types the media for `datasets` even without the card."""
    fields = [(name, MEDIA if kind in MEDIA_TYPES else pa.type_for_alias(kind)) for name, kind in columns.items()]
    features = {name: _feature(kind) for name, kind in columns.items()}
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


def batches(rows: Iterable[Row], schema: pa.Schema, media_bytes: int) -> Iterator[pa.RecordBatch]:
    """Group rows into batches that close once they hold `media_bytes` of media."""
    media = [field.name for field in schema if field.type == MEDIA]
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append(row)
        size += 256 + sum(len(row[name]["bytes"]) for name in media)
        if size >= media_bytes:
            yield pa.RecordBatch.from_pylist(group, schema)
            group, size = [], 0
    if group:
        yield pa.RecordBatch.from_pylist(group, schema)
