"""Which rows a subset takes. Each row gets a lot from its id and the seed, and the lowest lots win."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from reelset.builder.subsets.table import PLACE
from reelset.loaders.errors import ReelsetError, check_count, nearest

# An expression sees the rows it is given, and no file, address or extension.
_CLOSED = {"enable_external_access": False, "autoload_known_extensions": False, "python_enable_replacements": False}
_QUOTED_OR_END = re.compile(r"""'[^']*'|"[^"]*"|\b(end)\b""", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    rows: int | None = None
    seed: int = 0
    where: str | None = None
    per_video: int | None = None
    balance: str | None = None

    def check(self, columns: Collection[str]) -> None:
        for name, value in (("rows", self.rows), ("per_video", self.per_video)):
            if value is not None:
                check_count(name, value)
        if self.where is not None and not self.where.strip():
            raise ReelsetError("The --where expression is empty.")
        if self.balance is not None and self.balance not in columns:
            raise ReelsetError(
                f"There is no column {self.balance!r} to balance by. Did you mean {nearest(self.balance, columns)!r}?"
            )

    def reads(self, columns: Collection[str]) -> list[str]:
        return [name for name in columns if name == self.balance or name.lower() in (self.where or "").lower()]

    def places(self, table: pa.Table, columns: Collection[str]) -> np.ndarray:
        """The chosen rows' numbers, in order."""
        with duckdb.connect(config=_CLOSED) as connection:  # type: ignore[arg-type]
            rows = connection.from_arrow(table)
            try:
                rows = rows.filter(_sql(self.where)) if self.where else rows
                rows.create_view("candidates")
                return np.sort(connection.execute(self._query()).fetchnumpy()[PLACE])
            except duckdb.Error as error:
                raise ReelsetError(
                    f"Cannot use --where {self.where!r}: {str(error).splitlines()[0]}\n"
                    f"It is SQL, with text in single quotes. The columns are: {', '.join(columns)}."
                ) from None

    def _query(self) -> str:
        group = '"' + self.balance.replace('"', '""') + '"' if self.balance else "0"
        capped = f"QUALIFY row_number() OVER (PARTITION BY video_id ORDER BY lot) <= {self.per_video or 0:d}"
        # The values of a balanced column take turns, so every prefix of this order is as even as it can be.
        turn = "row_number() OVER (PARTITION BY kind ORDER BY lot)" if self.balance else "0"
        even = "WHERE turn <= (SELECT min(n) FROM (SELECT count(*) AS n FROM lots GROUP BY kind))"
        return f"""
            WITH lots AS (
                SELECT {PLACE}, {group} AS kind, md5('{self.seed:d} ' || id) AS lot FROM candidates
                {capped if self.per_video else ""}
            )
            SELECT {PLACE} FROM (SELECT *, {turn} AS turn FROM lots)
            {f"ORDER BY turn, lot LIMIT {min(self.rows, 2**61):d}" if self.rows else even}
        """


def _sql(where: str) -> str:
    """`end` is a column here. In SQL it closes a CASE, so beside one it needs its quotes."""
    if re.search(r"\bcase\b", _QUOTED_OR_END.sub("", where), re.IGNORECASE):
        return where
    return _QUOTED_OR_END.sub(lambda found: '"end"' if found[1] else found[0], where)
