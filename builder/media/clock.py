"""Time is whole microseconds from the start of playback, and becomes float seconds only in a row."""

SECOND = 1_000_000
SLACK = 1_000  # containers round times to as little as a millisecond


def ticks(seconds: float) -> int:
    return round(seconds * SECOND)


def rescale(time: int, rate: int) -> int:
    """The nearest count of samples, or of another clock's ticks."""
    return (time * rate + SECOND // 2) // SECOND
