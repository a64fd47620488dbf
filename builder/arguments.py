"""Arguments as people write them in Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from reelset.loaders.errors import ReelsetError

T = TypeVar("T")


def as_list(values: Iterable[T] | Path | None) -> list[T | Any]:
    """Where several names or paths are taken, one may stand alone. A text is never its letters."""
    if hasattr(values, "to_parquet"):  # a DataFrame would give the names of its columns, and a Dataset its rows
        raise ReelsetError('Save the table with .to_parquet("table.parquet"), and pass that file\'s name.')
    return [] if values is None else [values] if isinstance(values, str | Path) else list(values)
