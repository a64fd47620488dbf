"""Row filters, in the forms that `load_dataset` takes for Parquet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import Reader
from reelset.loaders.schema import arrow_schema, plain_names

Condition = tuple[str, str, Any]
type Filters = pc.Expression | Sequence[Condition] | Sequence[Sequence[Condition]]

POSITION = "__position__"
FORMS = 'Write filters=[("width", ">=", 640)], or an expression such as pyarrow.compute.field("text").is_valid().'


class Filter:
    def __init__(self, filters: Filters, columns: Columns) -> None:
        plain = plain_names(columns)
        empty = arrow_schema(columns).empty_table().select(plain)
        try:
            self.expression = pq.filters_to_expression(filters)
        except (ValueError, TypeError, IndexError, pa.ArrowException) as error:
            raise ReelsetError(f"Cannot read the filters {filters!r} ({error}). {FORMS}") from None
        if not isinstance(filters, pc.Expression) and _compares_with_none(filters):
            raise ReelsetError(f"A comparison with None holds for no row, whatever its operator. {FORMS}")
        if problem := self._problem(empty):
            raise ReelsetError(f"Cannot filter by {self.expression}: {problem}. The columns are {', '.join(plain)}.")
        # An expression does not tell which columns it names, but it fails without them.
        self._names = [name for name in plain if self._problem(empty.drop_columns(name))]

    def _problem(self, table: pa.Table) -> str | None:
        try:
            table.filter(self.expression)
        except pa.ArrowException as error:
            return str(error).splitlines()[0].partition(" in ")[0]
        return None

    def apply(self, reader: Reader, positions: np.ndarray) -> np.ndarray:
        table = reader.take(self._names or ["id"], positions).append_column(POSITION, pa.array(positions))
        return np.sort(table.filter(self.expression)[POSITION].to_numpy())


def _compares_with_none(filters: Sequence[Any]) -> bool:
    return filters[2] is None if isinstance(filters[0], str) else any(map(_compares_with_none, filters))
