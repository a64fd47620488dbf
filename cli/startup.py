"""Savings that only a process of our own may make."""

import sys


def skip_pandas() -> None:
    """Keep pyarrow from importing pandas just to ask whether a list is a Series, which takes longer than a small pack.

    pyarrow remembers that it found none, and looks again when pandas is really needed.
    """
    if "pandas" not in sys.modules:
        import pyarrow as pa

        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            pa.array([0])
        finally:
            del sys.modules["pandas"]
