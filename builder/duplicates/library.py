"""Videos that others can be checked against."""

from array import array
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.agreement import Stretch, agreement, is_plausible
from reelset.builder.duplicates.hashes import SHORT, Hashes
from reelset.builder.duplicates.index import HashIndex
from reelset.builder.duplicates.signature import RATE, Signature

# These bound the work for footage or a song that thousands of videos share.
CROWD = 16  # hits after which a hash is not worth adding again
_MISSES = 24  # suggestions that come to nothing, after which a video's remaining ones are not tried
_SURE = 7  # bits; a single hit this close is a suggestion too


class Copy(NamedTuple):
    of: str  # a video id
    stretch: Stretch


class Library:
    def __init__(self, signature_of: Callable[[str], Signature]) -> None:
        self.signature_of = signature_of
        self._index = HashIndex()
        self._videos: list[str] = []
        self._owners, self._steps = array("i"), array("i")

    @property
    def size(self) -> int:
        return self._index.size

    def add(self, video_id: str, hashes: Hashes) -> None:
        self._index.add(hashes.values)
        self._owners += array("i", [len(self._videos)]) * len(hashes.steps)
        self._steps.frombytes(hashes.steps.tobytes())
        self._videos.append(video_id)

    def find(self, signature: Signature, hashes: Hashes) -> tuple[list[Copy], np.ndarray]:
        """What a video repeats of the library's, and which of its hashes are common already."""
        places, numbers, bits = self._index.search(hashes.values)
        copies: list[Copy] = []
        misses = 0
        enough = 1 if signature.steps <= SHORT else 2
        for video_id, offset, step in self._suggestions(hashes.steps[places], numbers, bits, enough):
            known = (stretch for of, stretch in copies if of == video_id)
            if any(each.start <= step / RATE < each.end or abs(each.offset - offset / RATE) <= 1 for each in known):
                continue
            other = self.signature_of(video_id)
            found = agreement(signature, other, offset) if is_plausible(signature, other, offset, step) else []
            copies += [copy for stretch in found if (copy := Copy(video_id, stretch)) not in copies]
            if (misses := misses + (not found)) >= _MISSES:
                break
        return copies, np.bincount(places, minlength=len(hashes.values)) >= CROWD

    def _suggestions(
        self, steps: np.ndarray, numbers: np.ndarray, bits: np.ndarray, enough: int
    ) -> Iterator[tuple[str, int, int]]:
        """Videos and offsets that `enough` hits agree on, the likeliest first, each with one of our steps there."""
        if not len(numbers):
            return
        order = np.lexsort((steps, bits, numbers))
        order = order[np.diff(numbers[order], prepend=-1) != 0]  # each hash that was found votes once
        steps, numbers, bits = steps[order], numbers[order], bits[order]
        owners, theirs = (np.frombuffer(each, np.int32)[numbers].astype(int) for each in (self._owners, self._steps))
        lines, firsts, inverse = np.unique((owners << 32) + (theirs - steps + 2**31), True, True)
        own = np.bincount(inverse, 1 + (bits <= _SURE))
        votes = own.copy()
        touches = np.diff(lines) == 1  # a copy's steps fall between ours, so its votes go to two offsets
        votes[1:] += own[:-1] * touches
        votes[:-1] += own[1:] * touches
        tried: set[int] = set()
        for place in np.lexsort((-own, -votes))[: np.count_nonzero(votes >= enough)].tolist():
            if (line := int(lines[place])) not in tried:
                tried.update((line - 1, line + 1))
                yield self._videos[line >> 32], (line & 2**32 - 1) - 2**31, int(steps[firsts[place]])
