"""Savings that only a process of our own may make."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def skip_pandas() -> None:
    """Keep pyarrow from importing pandas just to ask whether a list is a Series, which takes longer than a small pack.

    pyarrow remembers that it found none, and looks again when pandas is really needed.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
