"""The outcomes of all packed sources as one table."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.extract.outcome import Outcome
from reelset.builder.runner.files import names

LEDGER = pa.schema(
    [
        ("plan", pa.int32()),
        ("index", pa.int64()),
        ("key", pa.uint64()),
        ("source", pa.large_string()),
        ("collection", pa.large_string()),
        ("size", pa.int64()),
        ("video_id", pa.large_string()),
        ("variant", pa.large_string()),
        ("cause", pa.large_string()),
        ("detail", pa.large_string()),
        ("duration", pa.float64()),
        ("work_seconds", pa.float64()),
        ("dropped", pa.large_string()),  # JSON
    ]
)


def as_table(outcomes: Sequence[Outcome]) -> pa.Table:
    return pa.Table.from_pylist([vars(each) | {"dropped": json.dumps(each.dropped)} for each in outcomes], LEDGER)


def read_ledger(folder: Path, columns: Sequence[str], more: Sequence[Outcome] = ()) -> pa.Table:
    """Every attempt at every source, with `more` that are not packed yet."""
    columns = ["key", "plan", *columns]
    tables = [pq.ParquetFile(folder / name).read(columns) for name in names(folder)]
    return pa.concat_tables([*tables, as_table(more).select(columns)])


def latest(ledger: pa.Table) -> pa.Table:
    """The last attempt at each source."""
    keys = ledger["key"].to_numpy()
    order = np.lexsort((ledger["plan"].to_numpy(), keys))
    is_last = np.ones(len(keys), bool)
    is_last[:-1] = keys[order[1:]] != keys[order[:-1]]
    return ledger.take(np.sort(order[is_last]))
