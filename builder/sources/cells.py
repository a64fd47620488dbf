"""What tables and a site say about one video, as spans and as `meta_` cells of its rows."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from xxhash import xxh3_64_hexdigest

from reelset.builder.extract.given import Given
from reelset.builder.extract.outcome import Outcome
from reelset.builder.fetch.fetched import Facts
from reelset.loaders.columns import Columns

_FROM_SITES = ("title", "author", "platform", "category", "language", "upload_date", "license")
SITE_COLUMNS = frozenset(f"meta_{name}" for name in (*_FROM_SITES, "subtitles", "subtitles_language"))

_READERS: dict[str, Callable[[str], Any]] = {
    "int64": int,
    "float64": float,
    "bool": lambda text: text.lower() == "true",
}
Span = tuple[float, float]
_WHOLE = (0.0, math.inf)


@dataclass
class Extras:
    given: str | None = None  # as in a listing
    types: Columns = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return json.loads(f"[{self.given or ''}]", strict=False)

    def stated(self, name: str) -> str | None:
        """A table's word counts before the site's."""
        return next((row[name] for row in (*self.rows, self.facts.cells) if row.get(name)), None)

    def describe(self, outcome: Outcome) -> None:
        outcome.columns = {name: self.types.get(name, "string") for name in self._names}
        outcome.license, outcome.title, outcome.author = (
            self.stated(f"meta_{n}") for n in ("license", "title", "author")
        )
        outcome.variant = xxh3_64_hexdigest(self.given.encode()) if self.given else None

    def for_extraction(self) -> Given:
        spans = [] if list(self._by_span) == [_WHOLE] else list(self._by_span)
        return Given(self.facts.video_id, spans, self._cells)

    @cached_property
    def _names(self) -> list[str]:
        names = dict.fromkeys(
            name for row in (*self.rows, self.facts.cells) for name in row if name.startswith("meta_")
        )
        return [*names, *["meta_subtitles"] * ("meta_subtitles_language" in self.facts.cells)]

    @cached_property
    def _by_span(self) -> dict[Span, dict[str, Any]]:
        rows: defaultdict[Span, list[dict[str, Any]]] = defaultdict(list)
        for row in self.rows or [{}]:
            rows[row.get("start") or 0.0, row.get("end") or math.inf].append(row)
        return {span: {name: self._value(name, own) for name in self._names} for span, own in rows.items()}

    def _value(self, name: str, rows: list[dict[str, Any]]) -> Any:
        """Rows of one span give their different texts a line each, and their first number."""
        values = list(dict.fromkeys(row[name] for row in rows if row.get(name) is not None))
        if not values:
            return self.facts.cells.get(name)
        read = _READERS.get(self.types.get(name, "string"))
        return read(values[0]) if read else "\n".join(values)

    def _cells(self, start: float, end: float) -> dict[str, Any]:
        """A pair or a frame gets the cells of the shortest span that holds it, or else of the nearest."""
        if (cells := self._by_span.get((start, end))) is None:
            middle = (start + end) / 2
            nearest = min(
                self._by_span, key=lambda span: (max(span[0] - middle, middle - span[1], 0), span[1] - span[0])
            )
            cells = self._by_span[nearest]
        if said := [text for low, high, text in self.facts.cues if start < high and (low < end or low == start)]:
            return cells | {"meta_subtitles": " ".join(said)}
        return cells
