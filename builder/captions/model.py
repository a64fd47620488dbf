"""What the annotate stage asks of a model, be it a captioner or a scorer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from reelset.loaders.columns import Columns, Config, Row
from reelset.loaders.manifest import Annotator

Values = dict[str, str | bool | int | float]  # by column


class RowError(Exception):
    """One row gets no value. The message is the cause under which it is counted."""


Answers = dict[str, Values | RowError]  # by row id


class Model(Protocol):
    task_rows: int  # a few minutes of work at most: this much is lost when a rank is killed
    batch_size: int
    threads: int  # that run `prepare`
    ahead: int  # batches that may be prepared before their turn

    def prepare(self, rows: list[Row]) -> Any:
        """The work that can run beside the model, in any thread."""

    def answer(self, prepared: Any) -> Answers:
        """The work that occupies the device, in the main thread."""


@dataclass
class Job:
    """Columns of one config that one annotator writes."""

    config: Config
    columns: Columns
    reads: list[str]
    annotator: Annotator
    open: Callable[[], AbstractContextManager[Model]]
    shortcut: Callable[[Row], Values | RowError | None] = lambda row: None  # for rows that need no model

    @property
    def column(self) -> str:
        return next(iter(self.columns))
