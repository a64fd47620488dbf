"""Columns as Arrow schemas, and rows in groups."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import pyarrow as pa

from reelset.loaders.columns import MEDIA_TYPES, Columns, ColumnType, Row

# The least that a reader of media must fetch. Each group adds to a Parquet footer, so smaller is no better.
GROUP_BYTES = 1_500_000

MEDIA = pa.struct([("bytes", pa.binary()), ("path", pa.string())])

# sources.parquet: one row for each video that gave rows.
SOURCES = pa.schema(
    [
        ("video_id", pa.string()),
        ("source", pa.string()),
        ("collection", pa.string()),
        ("license", pa.string()),
        ("title", pa.string()),
        ("author", pa.string()),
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


def card_features(columns: Columns, recipe: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """Columns in the form of a card's YAML."""
    return [{"name": name, "dtype": kind} for name, kind in columns.items()]


def media_names(columns: Columns) -> list[str]:
    return [name for name, kind in columns.items() if kind in MEDIA_TYPES]


def plain_names(columns: Columns) -> list[str]:
    return [name for name, kind in columns.items() if kind not in MEDIA_TYPES]


def groups(rows: Iterable[Row], media: Sequence[str], first: Iterable[int] = ()) -> Iterator[list[Row]]:
    """Rows in groups that close once they hold GROUP_BYTES, or the bytes given for the `first` ones."""
    limits = chain(first, repeat(GROUP_BYTES))
    group: list[Row] = []
    room = next(limits)
    for row in rows:
        group.append(row)
        room -= 256 + sum(len(row[name]["bytes"]) for name in media)
        if room <= 0:
            yield group
            group, room = [], next(limits)
    if group:
        yield group
