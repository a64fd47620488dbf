"""A person's marks on captions, and the rates that follow from them."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Literal, get_args

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from reelset.analysis.lists import read_text
from reelset.analysis.statistics.figures import Audit, Rate
from reelset.builder.arguments import as_list
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location

SAVED = "analysis/audit.json"

Verdict = Literal["accurate", "minor error", "major error"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Mark(BaseModel):
    config: Config
    id: str
    caption: str  # its digest: a mark holds for one caption, not for whatever the row says later
    mark: Verdict

    @property
    def key(self) -> tuple[str, str, str]:
        return self.config, self.id, self.caption


class Marks(BaseModel):
    marks: list[Mark]


def digest(caption: str) -> str:
    return hashlib.sha256(caption.encode()).hexdigest()[:16]


def gather(location: Location, files: Iterable[str | Path] = ()) -> list[Mark]:
    """The marks that the dataset holds, then those of the files. The last mark on a caption counts."""
    marks = []
    if SAVED in location.manifest.assets:
        file = location.open(SAVED)
        marks += _parse(bytes(file.fetch([(0, file.size)])[0]), SAVED)
    for path in as_list(files):
        marks += read_marks(path)
    return list({mark.key: mark for mark in marks}.values())


def read_marks(path: str | Path) -> list[Mark]:
    return _parse(read_text(path), str(path))


def _parse(text: str | bytes, name: str) -> list[Mark]:
    try:
        return Marks.model_validate_json(text).marks
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise ReelsetError(f"{name} is not a file of marks as the audit page saves them ({cause}).") from None


class Tally:
    """Finds the marks of one config among its rows."""

    def __init__(self, marks: Sequence[Mark], config: Config) -> None:
        self.marks = {(mark.id, mark.caption): mark for mark in marks if mark.config == config}
        self._ids = pa.array([id for id, _ in self.marks], pa.string())
        self.current: list[Mark] = []

    def add(self, table: pa.Table) -> None:
        if self.marks:
            rows = table.select(["id", "text"]).filter(pc.is_in(table["id"], self._ids)).drop_null().to_pylist()
            self.current += filter(None, (self.marks.get((row["id"], digest(row["text"]))) for row in rows))

    def result(self) -> Audit | None:
        if not self.marks:
            return None
        marked, counts = len(self.current), Counter(mark.mark for mark in self.current)
        rates = {str(verdict): wilson(counts[verdict], marked) for verdict in VERDICTS if marked}
        return Audit(marked=marked, outdated=len(self.marks) - marked, rates=rates)


def wilson(count: int, total: int) -> Rate:
    z, share = NormalDist().inv_cdf(0.975), count / total
    centre = (count + z**2 / 2) / (total + z**2)
    reach = z * math.sqrt(count * (1 - share) + z**2 / 4) / (total + z**2)
    return Rate(count=count, share=share, low=max(0, centre - reach), high=min(1, centre + reach))
