"""Videos that others can be checked against."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from reelset.builder.duplicates.agreement import Stretch, agreement
from reelset.builder.duplicates.glance import plausible
from reelset.builder.duplicates.hashes import SHORT, Batch, Hashes, hashes_of
from reelset.builder.duplicates.index import HashIndex, Hits, join
from reelset.builder.duplicates.signature import RATE, Signature
from reelset.builder.duplicates.votes import Ballots, suggestions

# These bound the work for footage or a song that thousands of videos share.
CROWD = 16  # hits after which a hash is not worth adding again
_MISSES = 24  # suggestions that come to nothing, after which a video's remaining ones are not tried


class Copy(NamedTuple):
    of: str  # a video id
    stretch: Stretch


class Library:
    def __init__(self, signature_of: Callable[[str], Signature]) -> None:
        self.signature_of = signature_of
        self._index = HashIndex()
        self._videos: list[str] = []
        self._added: set[str] = set()
        self._owners, self._steps = array("i"), array("i")

    @property
    def size(self) -> int:
        return self._index.size

    def add(self, video_id: str, hashes: Hashes) -> None:
        self._index.add(hashes.values)
        self._owners += array("i", [len(self._videos)]) * len(hashes.steps)
        self._steps.frombytes(hashes.steps.tobytes())
        self._videos.append(video_id)
        self._added.add(video_id)

    def find(
        self, batches: Iterable[Mapping[str, Signature]], stills: bool
    ) -> Iterator[tuple[str, list[Copy], Hashes]]:
        """What each video repeats of the library's, and the hashes to add it by.

        A batch's videos are looked up at once, also among each other, so one that is added counts for all that follow.
        """
        for videos, batch, hits in self._searched(batches, stills):
            ids, known = list(videos), len(self._videos)
            suggested, hashes, bounds = self._suggest(list(videos.values()), batch, hits)
            for at, (id, rows) in enumerate(zip(ids, suggested, strict=True)):
                named = ((self._videos[of] if of < known else ids[of - known], *rest) for of, *rest in rows.tolist())
                added = (each for each in named if each[0] in self._added)
                own = slice(bounds[at], bounds[at + 1])
                yield id, self._copies(videos[id], added) if len(rows) else [], Hashes(hashes[0][own], hashes[1][own])

    def _searched(
        self, batches: Iterable[Mapping[str, Signature]], stills: bool
    ) -> Iterator[tuple[Mapping[str, Signature], Batch, Hits]]:
        """The index is searched for the next batch while this one is judged."""
        hashed = ((videos, hashes_of(list(videos.values()), stills)) for videos in batches)
        with ThreadPoolExecutor(1) as background:
            for at, (this, following) in enumerate(pairwise(chain(hashed, [None]))):
                assert this
                if not at:
                    result = self._index.search(this[1].values, background)
                hits = result()
                if following:
                    result = self._index.search(following[1].values, background)
                yield *this, hits

    def _suggest(
        self, signatures: list[Signature], batch: Batch, hits: Hits
    ) -> tuple[list[np.ndarray], Hashes, list[int]]:
        """Each video's suggestions, the hashes to add, and where each video's start among those.

        As owners, these videos are numbered on from the library's.
        """
        (values, steps, videos, held), (places, numbers, bits) = batch, hits
        owners, theirs = (np.frombuffer(each, np.int32)[numbers].astype(int) for each in (self._owners, self._steps))
        earlier = np.flatnonzero(held & (videos < len(signatures) - 1))
        asking, mates, apart = join(values, values[earlier], videos[earlier].searchsorted(videos))
        kept = held & (np.bincount(np.concatenate([places, asking]), minlength=len(values)) < CROWD)
        asking, mates, apart = (each[kept[earlier[mates]]] for each in (asking, earlier[mates], apart))
        places = np.concatenate([places, asking])
        ballots = Ballots(
            videos[places],
            steps[places],
            np.concatenate([numbers, self.size + mates]),
            np.concatenate([owners, len(self._videos) + videos[mates]]),
            np.concatenate([theirs, steps[mates]]) - steps[places],
            np.concatenate([bits, apart]),
        )
        enough = np.array([1 if each.steps <= SHORT else 2 for each in signatures])
        bounds = videos[kept].searchsorted(np.arange(len(signatures) + 1)).tolist()
        return suggestions(ballots, enough), Hashes(values[kept], steps[kept]), bounds

    def _copies(self, signature: Signature, suggested: Iterator[tuple[str, int, int]]) -> list[Copy]:
        copies: list[Copy] = []

        def is_news(video_id: str, offset: int, step: int) -> bool:
            known = (stretch for of, stretch in copies if of == video_id)
            return not any(
                each.start <= step / RATE < each.end or abs(each.offset - offset / RATE) <= 1 for each in known
            )

        misses = 0
        while some := list(islice((each for each in suggested if is_news(*each)), _MISSES - misses)):
            matches = [(self.signature_of(video_id), offset, step) for video_id, offset, step in some]
            passed = plausible(signature, matches)
            misses += len(some) - len(passed)
            for place in (place for place in passed if is_news(*some[place])):
                found = agreement(signature, *matches[place][:2])
                copies += [copy for stretch in found if (copy := Copy(some[place][0], stretch)) not in copies]
                misses += not found
        return copies
