"""What a table or a platform says about a source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


def _no_cells(start: float, end: float) -> Mapping[str, Any]:
    return {}


@dataclass(frozen=True)
class Given:
    video_id: str | None = None  # instead of the fingerprint
    # Seconds; an end may be infinite. Each gives one clip and one sound, and other rows come only from inside them.
    spans: Sequence[tuple[float, float]] = ()
    # Further cells for the row of a span. It gets a listed span as listed, and a frame's time twice.
    cells: Callable[[float, float], Mapping[str, Any]] = _no_cells
