"""What became of one source."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from reelset.loaders.columns import Columns

OUTCOMES = "outcomes.jsonl"


class SourceError(Exception):
    """One source cannot be built. `cause` is a short label that failures are counted by."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause, self.detail = cause, detail


class OutputError(Exception):
    """The work folder cannot be written. That is no fault of a source, and stops the run."""


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(error) from error


@dataclass
class Outcome:
    plan: int
    index: int  # the source's row in its plan
    key: int  # the hash of its location
    source: str
    collection: str
    size: int
    video_id: str | None = None  # None if it failed
    cause: str | None = None
    detail: str | None = None  # of the failure, or of damage that cost a built video some rows
    duration: float = 0
    work_seconds: float = 0
    parts: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=dict)  # those of its rows beyond the standard ones
    license: str | None = None
    title: str | None = None
    author: str | None = None
    variant: str | None = None  # a digest of the table rows that name it
    listed: bool = False  # its rows are spans that the user listed
    dropped: dict[str, dict[str, int]] = field(default_factory=dict)  # rows by config and reason

    def fail(self, error: SourceError) -> None:
        self.cause, self.detail, self.parts = error.cause, error.detail, []

    def line(self) -> str:
        return json.dumps(asdict(self)) + "\n"


def read_outcomes(path: Path) -> list[Outcome]:
    """The whole lines of a file that may have been cut short."""
    return [Outcome(**json.loads(line)) for line in path.read_bytes().split(b"\n")[:-1] if not line.startswith(b"\0")]
