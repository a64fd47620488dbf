"""The distribution of a stream of numbers whose range is not known beforehand."""

import math

import numpy as np

from reelset.analysis.reading import Place
from reelset.analysis.statistics.figures import Distribution, Example, Score

BINS = 48
EXAMPLES = 4


class Spread:
    """Bins are a power of two wide. When the range grows they merge, so counts stay exact, whatever the order."""

    def __init__(self, whole: bool = False) -> None:
        self._count, self._mean, self._squares = 0, 0.0, 0.0
        self._min, self._max = math.inf, -math.inf
        self._exponent = 0 if whole else -100
        self._first = 0
        self._counts = np.zeros(0, np.int64)

    def add(self, values: np.ndarray) -> None:
        """Count the values that are finite."""
        values = values[np.isfinite(values)].astype(np.float64)
        if not len(values):
            return
        total, shift = self._count + len(values), float(values.mean()) - self._mean
        self._squares += float(values.var()) * len(values) + shift**2 * self._count * len(values) / total
        self._count, self._mean = total, self._mean + shift * len(values) / total
        self._min, self._max = min(self._min, float(values.min())), max(self._max, float(values.max()))

        needed = max((self._max - self._min) / BINS, max(-self._min, self._max) * 2.0**-20, 2.0**-100)
        exponent = max(self._exponent, math.ceil(math.log2(needed)))
        first, last = (math.floor(math.ldexp(end, -exponent)) for end in (self._min, self._max))
        counts = np.bincount((values // 2.0**exponent).astype(np.int64) - first, minlength=last - first + 1)
        merged = (self._first + np.arange(len(self._counts))) >> min(exponent - self._exponent, 62)
        np.add.at(counts, merged - first, self._counts)
        self._exponent, self._first, self._counts = exponent, first, counts

    def result(self) -> Distribution | None:
        if not self._count:
            return None
        return Distribution(
            count=self._count,
            mean=self._mean,
            sd=math.sqrt(self._squares / self._count),
            min=self._min,
            max=self._max,
            edges=[math.ldexp(self._first + step, self._exponent) for step in range(len(self._counts) + 1)],
            counts=self._counts.tolist(),
        )


def distribution(values: np.ndarray) -> Distribution | None:
    spread = Spread()
    spread.add(values)
    return spread.result()


class Scores:
    """A column's distribution, and where its lowest and highest values lie."""

    def __init__(self) -> None:
        self._spread = Spread()
        self._ends: list[tuple[float, str, int]] = []

    def add(self, values: np.ndarray, first: Place) -> None:
        self._spread.add(values)
        order = np.flatnonzero(np.isfinite(values))
        if len(order) > 2 * EXAMPLES:
            order = order[np.argpartition(values[order], (EXAMPLES, -EXAMPLES))[np.arange(-EXAMPLES, EXAMPLES)]]
        self._ends = sorted(self._ends + [(float(values[at]), first.shard, first.position + int(at)) for at in order])
        del self._ends[EXAMPLES:-EXAMPLES]

    def result(self) -> Score | None:
        if not (found := self._spread.result()):
            return None
        ends = [Example(value=value, shard=shard, position=position) for value, shard, position in self._ends]
        return Score(distribution=found, lowest=ends[:EXAMPLES], highest=ends[::-1][:EXAMPLES])
