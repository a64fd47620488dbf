"""Which rows go into which batch. Every rank and worker computes this alone, from the seed and the row counts.

An epoch is a permutation of short runs of rows. Each rank takes an equal stretch of it, and each of the rank's lanes
(one for each worker) a stretch of that. A lane is read in windows of many runs, and each window is shuffled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reelset.loaders.errors import ReelsetError

RUNS_IN_WINDOW = 16
MIN_RUNS = 1024  # a small dataset is cut finer, so that each lane still meets all of its shards


@dataclass(frozen=True)
class Order:
    counts: Sequence[int]  # rows, by shard
    batch_size: int
    window_rows: int
    shuffle: bool
    seed: int
    drop_last: bool
    rank: int
    world_size: int

    def __post_init__(self) -> None:
        if not self.steps():
            needed = self.world_size * (self.batch_size if self.drop_last else 1)
            raise ReelsetError(
                f"There are {sum(self.counts)} rows, but a batch for each of {self.world_size} ranks needs {needed}."
            )

    def steps(self) -> int:
        """Batches in an epoch: the same on all ranks, or some would wait for ever for the others' gradients."""
        total = sum(self.counts)
        if self.drop_last:
            return total // (self.world_size * self.batch_size)
        return min(-(-total // (self.world_size * self.batch_size)), total // self.world_size)


class Epoch:
    def __init__(self, order: Order, number: int, lanes: int) -> None:
        self._order, self._number = order, number
        self.lanes = lanes if order.shuffle else 1
        self._span = max(1, order.window_rows // order.batch_size) if order.shuffle else 1  # batches in a window
        self._cut_runs()
        self._cut_batches()

    def _cut_runs(self) -> None:
        order, counts = self._order, np.asarray(self._order.counts)
        length = max(1, min(order.window_rows // RUNS_IN_WINDOW, counts.sum() // MIN_RUNS))
        per_shard = -(-counts // length)
        shards = np.repeat(np.arange(len(counts)), per_shard)
        firsts = (np.arange(len(shards)) - (np.cumsum(per_shard) - per_shard)[shards]) * length
        lengths = np.minimum(length, counts[shards] - firsts)
        if order.shuffle:
            random = np.random.default_rng([order.seed, self._number])
            firsts += random.integers(counts)[shards]  # the runs' edges move from epoch to epoch
            mixed = random.permutation(len(shards))
            shards, firsts, lengths = shards[mixed], firsts[mixed], lengths[mixed]
        self._counts, self._shards, self._firsts = counts, shards, firsts
        self._run_starts = np.cumsum(lengths) - lengths

    def _cut_batches(self) -> None:
        order, steps = self._order, self._order.steps()
        total = steps * order.batch_size * order.world_size if order.drop_last else int(self._counts.sum())
        low, high = (total * rank // order.world_size for rank in (order.rank, order.rank + 1))
        step = np.arange(steps)
        starts = np.minimum(step * order.batch_size, high - low - (steps - step))  # leaves a row for each later batch
        self._sizes = np.diff(starts, append=high - low)
        by_lane = np.argsort(step % self.lanes, kind="stable")
        self._starts = np.empty(steps, np.int64)
        self._starts[by_lane] = low + np.cumsum(self._sizes[by_lane]) - self._sizes[by_lane]

    def window_of(self, step: int) -> range:
        """The steps whose batches are read together with this one."""
        stride = self._span * self.lanes
        first = step - step % stride + step % self.lanes
        return range(first, min(first + stride, len(self._sizes)), self.lanes)

    def rows(self, window: range) -> tuple[np.ndarray, np.ndarray]:
        """The shard of each of a window's rows and its number there, in the order in which they are served."""
        places = np.arange(self._starts[window[0]], self._starts[window[-1]] + self._sizes[window[-1]])
        if self._order.shuffle:
            np.random.default_rng([self._order.seed, self._number, int(places[0]), 1]).shuffle(places)
        runs = np.searchsorted(self._run_starts, places, "right") - 1
        shards = self._shards[runs]
        return shards, (self._firsts[runs] + places - self._run_starts[runs]) % self._counts[shards]

    def batch(self, step: int) -> slice:
        """Where a step's rows lie among those of its window."""
        start = int(self._starts[step] - self._starts[self.window_of(step)[0]])
        return slice(start, start + int(self._sizes[step]))
