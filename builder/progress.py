"""How long jobs report progress. The command line decides how it looks."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: float, total: float, unit: str) -> None:
        """Say that `done` of `total` units of a stage are finished. The unit "B" means bytes."""


def silent(stage: str, done: float, total: float, unit: str) -> None:
    """The progress display of callers who want none."""
