"""Which of a video's rows its copied stretches take in."""

from collections.abc import Iterable, Sequence

from reelset.builder.duplicates.agreement import Stretch
from reelset.builder.duplicates.signature import RATE, Signature
from reelset.loaders.columns import Row

_MOSTLY = 0.75  # of a row's seconds


def seconds(stretches: Iterable[Stretch], start: float = 0, end: float = float("inf")) -> float:
    """How much of a span lies in any of the stretches."""
    total = 0.0
    for stretch in sorted(stretches):
        if (stop := min(end, stretch.end)) > (start := max(start, stretch.start)):
            total, start = total + stop - start, stop
    return total


def span(row: Row) -> tuple[float, float]:
    return (row["start"], row["end"]) if row.get("start") is not None else (row["time"], row["time"] + 0.001)


def is_duplicate(config: str, row: Row, signature: Signature, stretches: Sequence[Stretch]) -> bool:
    """Whether other videos hold all that the row does. A muted copy does not hold its sound."""
    seen, heard = config != "audio", config != "frame" and bool(len(signature.sound))
    start, end = span(row)
    whole = (each for each in stretches if each.picture >= seen and each.sound >= heard)
    return seconds(whole, start, end) >= _MOSTLY * (end - start)


def touches(row: Row, stretches: Iterable[Stretch]) -> bool:
    start, end = span(row)
    return seconds(stretches, start, end) > min(1 / RATE, (end - start) / 2)
