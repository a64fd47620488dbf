"""Finding the hashes that lie near others, without comparing all pairs."""

from typing import Any

import numpy as np

RADIUS = 12  # bits in which two hashes may differ
_TABLES, _BITS = 3, 21  # they must also be equal in one of these pieces
_MASKS = [np.uint64((1 << _BITS) - 1 << table * _BITS) for table in range(_TABLES)]
SCANNED = 2048  # hashes. Scanning so few takes less time than loading faiss, and gives the same hits


class HashIndex:
    def __init__(self) -> None:
        self.size = 0
        self._few = np.empty(0, "<u8")
        self._faiss: Any = None

    def add(self, hashes: np.ndarray) -> None:
        """Hashes are numbered in the order in which they are added."""
        self.size += len(hashes)
        if self._faiss is None:
            hashes = self._few = np.concatenate([self._few, hashes])
            if self.size <= SCANNED:
                return
            import faiss

            self._faiss = faiss.IndexBinaryMultiHash(64, _TABLES, _BITS)
        self._faiss.add(_codes(hashes))

    def search(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every hit: its place in `hashes`, the number of what it found, and the bits between the two."""
        found = [(np.empty(0, np.int64),) * 3]
        for start in range(0, len(hashes) if self.size else 0, 100):  # faiss starts threads for more, and loses by it
            places, numbers, bits = (self._look_up if self._faiss else self._scan)(hashes[start : start + 100])
            found.append((places + start, numbers, bits))
        places, numbers, bits = map(np.concatenate, zip(*found, strict=True))
        return places, numbers, bits

    def _look_up(self, hashes: np.ndarray) -> tuple[np.ndarray, ...]:
        limits, bits, numbers = self._faiss.range_search(_codes(hashes), RADIUS + 1)
        return np.repeat(np.arange(len(hashes)), np.diff(limits).astype(np.int64)), numbers, bits.astype(np.int64)

    def _scan(self, hashes: np.ndarray) -> tuple[np.ndarray, ...]:
        places, numbers = np.nonzero(np.bitwise_count(hashes[:, None] ^ self._few) <= RADIUS)
        apart = hashes[places] ^ self._few[numbers]
        shares = np.any([apart & mask == 0 for mask in _MASKS], axis=0)
        return places[shares], numbers[shares], np.bitwise_count(apart[shares])


def _codes(hashes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(hashes).view(np.uint8).reshape(-1, 8)
