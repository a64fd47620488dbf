"""A summary of sources.parquet whose size does not grow with the table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.cards.licenses import stricter

LISTED = 20
CREDIT_COLUMNS = ("source", "title", "author", "license")


@dataclass
class Conflict:
    """Videos whose licence asks for more than the dataset's."""

    license: str
    terms: list[str]
    videos: int
    example: str


@dataclass
class Sources:
    videos: int
    seconds: float
    collections: list[tuple[str | None, int]]  # the largest, with their numbers of videos
    licenses: list[tuple[str | None, int]]
    unlicensed: int
    conflicts: list[Conflict]
    first: list[dict[str, Any]]  # the credit columns of the first videos


def summarize(path: Path, dataset_license: str) -> Sources:
    with pq.ParquetFile(path) as file:

        def column(name: str) -> pa.ChunkedArray:
            return file.read([name], use_threads=False)[name]

        licenses = _counts(column("license"))
        strict = {
            name: (terms, count) for name, count in licenses if name and (terms := stricter(name, dataset_license))
        }
        examples = _examples(file, set(list(strict)[:LISTED]))
        credit = [name for name in CREDIT_COLUMNS if name in file.schema_arrow.names]
        first = next(file.iter_batches(LISTED, columns=credit, use_threads=False), None)
        return Sources(
            videos=file.metadata.num_rows,
            seconds=pc.sum(column("duration")).as_py() or 0,
            collections=_counts(column("collection"), LISTED),
            licenses=licenses[:LISTED],
            unlicensed=sum(count for name, count in licenses if not name),
            conflicts=[Conflict(name, *facts, examples.get(name, "")) for name, facts in strict.items()],
            first=first.to_pylist() if first else [],
        )


def _counts(column: pa.ChunkedArray, limit: int | None = None) -> list[tuple[str | None, int]]:
    counts = pc.value_counts(column)
    order = pc.array_sort_indices(counts.field("counts"), order="descending")[:limit]
    return [(each["values"], each["counts"]) for each in counts.take(order).to_pylist()]


def _examples(file: pq.ParquetFile, licenses: set[str]) -> dict[str, str]:
    """The first source under each of the licences."""
    found: dict[str, str] = {}
    batches = file.iter_batches(columns=["source", "license"], use_threads=False)
    while len(found) < len(licenses):
        batch = next(batches)
        for value in pc.unique(batch["license"]):
            if (name := value.as_py()) in licenses and name not in found:
                found[name] = batch["source"].filter(pc.equal(batch["license"], value))[0].as_py()
    return found
