"""The dataset behind a loader: it turns the key of a step into that step's batch, in any worker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import Dataset

from reelset.loaders.columns import Row
from reelset.loaders.pytorch.collate import Batch, Collator
from reelset.loaders.pytorch.epoch import Epoch, Order
from reelset.loaders.selection import Part, Selection


class Key(NamedTuple):
    epoch: int
    lanes: int
    step: int


class Batches(Dataset):
    def __init__(self, selection: Selection, parts: Sequence[Part], order: Order, collate: Collator) -> None:
        self.selection, self.order = selection, order
        self._parts, self._collate = parts, collate
        self._epochs: dict[tuple[int, int], Epoch] = {}
        self._windows: dict[int, tuple[range, list[Row]]] = {}  # by lane

    def __len__(self) -> int:
        """Rows in an epoch, on all ranks together."""
        return sum(self.order.counts)

    def __getitem__(self, key: Key) -> Batch:
        if key[:2] not in self._epochs:
            self._epochs, self._windows = {key[:2]: Epoch(self.order, key.epoch, key.lanes)}, {}
        epoch = self._epochs[key[:2]]
        lane, window = key.step % epoch.lanes, epoch.window_of(key.step)
        if lane not in self._windows or self._windows[lane][0] != window:
            self._windows.pop(lane, None)  # freed before the next is read
            self._windows[lane] = window, self._read(*epoch.rows(window))
        # Random transforms draw from the step's own seed, so a resumed epoch repeats them too.
        seed = np.random.SeedSequence([self.order.seed, key.epoch, self.order.rank, key.step]).generate_state(1)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(seed[0]))
            return self._collate(self._windows[lane][1][epoch.batch(key.step)])

    def _read(self, shards: np.ndarray, numbers: np.ndarray) -> list[Row]:
        rows: dict[int, Row] = {}
        for shard in np.unique(shards):
            places = np.flatnonzero(shards == shard)
            places = places[np.argsort(numbers[places])]
            table = self._take(self._parts[shard], numbers[places])
            rows.update(zip(places.tolist(), table.to_pylist(), strict=True))
        return [rows[place] for place in range(len(shards))]

    def _take(self, part: Part, numbers: np.ndarray) -> pa.Table:
        return self.selection.open(part.shard).take(list(self.selection.columns), part.at(numbers))
