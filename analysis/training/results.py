"""What a study found: each run's scores, their means over the seeds, and the plot against size."""

from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, computed_field

from reelset.analysis.evaluation.intervals import mean_and_margin
from reelset.analysis.evaluation.retrieval import Scores
from reelset.analysis.plots import drawing
from reelset.analysis.training.settings import Training


class Run(BaseModel):
    rows: int  # trained on
    seed: int
    losses: list[float]
    wise_share: float | None = None
    scores: dict[str, dict[str, Scores]]  # by weights, then by test set


class Mean(BaseModel):
    test: str
    weights: str
    rows: int
    metric: str
    mean: float
    margin: float | None  # of the 95% interval over the seeds
    chance: float


class Study(BaseModel):
    settings: Training
    runs: list[Run]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def means(self) -> list[Mean]:
        groups: dict[tuple[str, str, int], list[Scores]] = defaultdict(list)
        for run in self.runs:
            for weights, tests in run.scores.items():
                for test, scores in tests.items():
                    groups[test, weights, run.rows].append(scores)
        found = []
        for (test, weights, rows), seeds in groups.items():
            for metric, chance in seeds[0].chance.items():
                mean, margin = mean_and_margin([scores.values[metric] for scores in seeds])
                found.append(
                    Mean(test=test, weights=weights, rows=rows, metric=metric, mean=mean, margin=margin, chance=chance)
                )
        return found


def plot(study: Study, file: Path) -> None:
    """Each test set's scores at 1 against the rows trained on."""
    panels: dict[tuple[str, str], dict[str, list[Mean]]] = defaultdict(lambda: defaultdict(list))
    for mean in study.means:
        if mean.metric.endswith("@1"):
            panels[mean.test, mean.metric][mean.weights].append(mean)
    height, rows = -(-len(panels) // 2), sorted({run.rows for run in study.runs})
    with drawing(file, 9, 3.2 * height) as figure:
        for number, ((test, metric), lines) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(height, 2, number, xscale="log", xlabel="rows trained on", ylabel=f"{metric}, %")
            axes.set_xlim(rows[0] / 1.5, rows[-1] * 1.5)
            for weights, means in lines.items():
                margins = [100 * (each.margin or 0) for each in means]
                axes.errorbar(rows, [100 * each.mean for each in means], margins, marker="o", capsize=3, label=weights)
            axes.axhline(100 * means[0].chance, color="grey", linestyle=":", label="chance")
            axes.set_xticks(rows, [f"{count:,}" for count in rows])
            axes.minorticks_off()
            axes.set(title=test[:60], ylim=(0, min(102, axes.get_ylim()[1])))
            axes.legend(frameon=False)
