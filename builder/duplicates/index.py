"""Finding the hashes that lie near others, without comparing all pairs."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np
lazy import faiss

from reelset.builder.runner.launch import cores

RADIUS = 12  # bits in which two hashes may differ
_TABLES, _BITS = 3, 21  # they must also be equal in one of these pieces
_PIECE = (1 << _BITS) - 1
SORTED = 50_000  # hashes. Sorting so few takes less time and memory than loading faiss, and gives the same hits

Hits = tuple[np.ndarray, np.ndarray, np.ndarray]  # the place of what was asked, the number of what it found, the bits


class HashIndex:
    def __init__(self) -> None:
        self.size = 0
        self._waiting = [np.empty(0, "<u8")]
        self._faiss: Any = None

    def add(self, hashes: np.ndarray) -> None:
        """Hashes are numbered in the order in which they are added."""
        self.size += len(hashes)
        self._waiting += [hashes] if len(hashes) else []

    def search(self, hashes: np.ndarray, background: Executor) -> Callable[[], Hits]:
        """Begin a search. The result also has the hits among what is added until it is called for.

        Call for it before the next search is begun.
        """
        early = None
        if self.size > SORTED:
            early = background.submit(self._look_up, np.concatenate(self._waiting), hashes)
            self._waiting = self._waiting[:1]

        def result() -> Hits:
            waiting = np.concatenate(self._waiting)
            places, numbers, bits = join(hashes, waiting, np.full(len(hashes), len(waiting)))
            return _together([(places, numbers + self.size - len(waiting), bits), *([early.result()] if early else [])])

        return result

    def _look_up(self, new: np.ndarray, hashes: np.ndarray) -> Hits:
        faiss.omp_set_num_threads(max(1, cores() - 1))  # for this thread; one core is left to the caller
        self._faiss = self._faiss or faiss.IndexBinaryMultiHash(64, _TABLES, _BITS)
        self._faiss.add(_codes(new))
        limits, bits, numbers = self._faiss.range_search(_codes(hashes), RADIUS + 1)
        return np.repeat(np.arange(len(hashes)), np.diff(limits).astype(np.int64)), numbers, bits.astype(np.int64)


def join(asked: np.ndarray, held: np.ndarray, limits: np.ndarray) -> Hits:
    """The hits of each asked hash among the first held ones, as many as its limit says."""
    found = []
    for table in range(_TABLES):
        ours, theirs = ((each >> table * _BITS & _PIECE).astype(np.int64) for each in (asked, held))
        present = np.zeros(1 << 16, bool)  # spares most hashes the binary search
        present[theirs & 0xFFFF] = True
        places, keys = np.flatnonzero(present[ours & 0xFFFF]), np.sort(theirs << 32 | np.arange(len(held)))
        starts = keys.searchsorted(ours[places] << 32)
        counts = keys.searchsorted(ours[places] << 32 | limits[places]) - starts
        numbers = keys[np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())] & 2**32 - 1
        places = np.repeat(places, counts)
        apart = asked[places] ^ held[numbers]
        is_hit = np.bitwise_count(apart) <= RADIUS
        for earlier in range(table):
            is_hit &= apart >> earlier * _BITS & _PIECE != 0
        found.append((places[is_hit], numbers[is_hit], np.bitwise_count(apart[is_hit]).astype(np.int64)))
    return _together(found)


def _together(found: list[Hits]) -> Hits:
    places, numbers, bits = map(np.concatenate, zip(*found, strict=True))
    return places, numbers, bits


def _codes(hashes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(hashes).view(np.uint8).reshape(-1, 8)
