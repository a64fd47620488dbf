"""What a run of the caption stage reports."""

from dataclasses import dataclass, field

from reelset.loaders.columns import Config

LISTED = 5  # causes of failure: a server may word each one differently


@dataclass
class ColumnSummary:
    config: Config
    column: str
    model: str
    rows: int
    filled: int  # rows that have a value now, from this run or an earlier one
    failures: dict[str, int] = field(default_factory=dict)  # by cause, the commonest first


@dataclass
class CaptionSummary:
    columns: list[ColumnSummary] = field(default_factory=list)
    seconds: float = 0  # from this rank's first row to its last, without loading models
    model_seconds: float = 0  # the part of that in which a model was running

    def lines(self) -> list[str]:
        lines = []
        for each in self.columns:
            lines.append(f"{each.config}: {each.filled:,} of {each.rows:,} rows have `{each.column}` from {each.model}")
            causes = list(each.failures.items())
            lines += [f"  {rows:,} failed: {cause}" for cause, rows in causes[:LISTED]]
            if rest := causes[LISTED:]:
                lines.append(f"  {sum(rows for _, rows in rest):,} failed for other causes")
        if any(each.filled < each.rows for each in self.columns):
            lines.append("Rows that failed hold null. Run `reelset caption` again to retry only those.")
        return lines
