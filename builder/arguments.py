"""Arguments as people write them in Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reelset.loaders.errors import ReelsetError


def as_list[T](values: Iterable[T] | Path | None) -> list[T | Any]:
    """Where several names or paths are taken, one may stand alone. A text is never its letters."""
    if hasattr(values, "to_parquet"):  # a DataFrame would give the names of its columns, and a Dataset its rows
        raise ReelsetError('Save the table with .to_parquet("table.parquet"), and pass that file\'s name.')
    return [] if values is None else [values] if isinstance(values, str | Path) else list(values)


def check_page(page: str | Path) -> Path:
    """Refuse, before any work, a name that could cost the user a file of another kind."""
    path = Path(page).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ReelsetError(f"{page} cannot be the page. Name a file that ends in .html.")
    return path
