"""Finding the hashes that lie near others, without comparing all pairs."""

from typing import Any

import numpy as np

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
        self._waiting.append(hashes)

    def search(self, hashes: np.ndarray) -> Hits:
        waiting = np.concatenate(self._waiting)
        if self.size <= SORTED:
            self._waiting = [waiting]
            return join(hashes, waiting, np.full(len(hashes), self.size))
        import faiss

        self._faiss = self._faiss or faiss.IndexBinaryMultiHash(64, _TABLES, _BITS)
        self._faiss.add(_codes(waiting))
        self._waiting = [waiting[:0].copy()]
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
    places, numbers, bits = map(np.concatenate, zip(*found, strict=True))
    return places, numbers, bits


def _codes(hashes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(hashes).view(np.uint8).reshape(-1, 8)
