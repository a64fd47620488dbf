"""The dataset behind a loader: it turns the key of a step into that step's batch, in any worker."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from reelset.loaders.columns import Row
from reelset.loaders.formats import Reader
from reelset.loaders.pytorch.collate import Batch, Collator
from reelset.loaders.pytorch.epoch import Epoch, Order
from reelset.loaders.selection import Part, Selection

OPEN_SHARDS = 32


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
        self._readers: dict[int, Reader] = {}  # of the last window's shards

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
        with _seeded([self.order.seed, key.epoch, self.order.rank, key.step]):
            return self._collate(self._windows[lane][1][epoch.batch(key.step)])

    def _read(self, shards: np.ndarray, numbers: np.ndarray) -> list[Row]:
        def read(shard: int) -> dict[int, Row]:
            part, places = self._parts[shard], np.flatnonzero(shards == shard)
            places = places[np.argsort(numbers[places])]
            reader = self._readers.get(shard) or self.selection.open(part.shard)
            if len(kept) < OPEN_SHARDS:
                kept[shard] = reader
            tables = self.selection.read(reader, part.at(numbers[places]))
            return dict(zip(places.tolist(), (row for table in tables for row in table.to_pylist()), strict=True))

        kept: dict[int, Reader] = {}
        with ThreadPoolExecutor(4) as pool:
            rows = {place: row for found in pool.map(read, np.unique(shards).tolist()) for place, row in found.items()}
        self._readers = kept
        return [rows[place] for place in range(len(shards))]


@contextmanager
def _seeded(entropy: Sequence[int]) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python for a while."""
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed ^ 1)  # all three are Mersenne twisters, and this one is seeded as torch's is
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
