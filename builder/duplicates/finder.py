"""Checking videos, one after another, against a dataset and against those that came before them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from reelset.builder.duplicates.hashes import Hashes, hashes_of
from reelset.builder.duplicates.library import Copy, Library
from reelset.builder.duplicates.lookalikes import Lookalikes
from reelset.builder.duplicates.rows import seconds
from reelset.builder.duplicates.signature import Signature
from reelset.builder.duplicates.store import Store

INDEXED = 4_000_000  # hashes in memory at once, about 1 GB. A larger dataset is searched piece by piece

Signatures = Mapping[str, Callable[[], Signature]]  # by video id


class Finder:
    def __init__(
        self, store: Store, packed: Collection[str], new: Signatures, stills: Mapping[str, bytes], keyframes: bool
    ) -> None:
        """`stills` are embeddings of new videos. `keyframes` says that the dataset may know only those of a video."""
        self.signature_of = lru_cache(64)(lambda id: new[id]() if id in new else store.signature(id))
        self._stills, self._keyframes = stills, keyframes
        self._found: defaultdict[str, list[Copy]] = defaultdict(list)
        self._library = Library(self.signature_of)
        for video_id, hashes in store.hashes(packed):
            if self._library.size >= INDEXED:
                for each in new:
                    self._found[each] += self._search(each)[0]
                self._library = Library(self.signature_of)
            self._library.add(video_id, hashes)
        self._lookalikes = Lookalikes(self.signature_of)
        for row in store.records(["video_id", "stills"]) if stills else ():
            if row["video_id"] in packed:
                self._lookalikes.add(row["video_id"], row["stills"])

    def check(self, video_id: str) -> tuple[list[Copy], Hashes]:
        """What a new video repeats, and the hashes by which later ones can find it."""
        copies, hashes = self._search(video_id)
        copies += self._found.pop(video_id, ())
        for alike in self._lookalikes.find(video_id, self._stills.get(video_id)):
            start, end = alike.stretch[:2]
            if seconds([copy.stretch for copy in copies if copy.of == alike.of], start, end) < end - start - 1:
                copies.append(alike)
        return copies, hashes

    def admit(self, video_id: str, hashes: Hashes) -> None:
        self._library.add(video_id, hashes)
        self._lookalikes.add(video_id, self._stills.get(video_id))

    def _search(self, video_id: str) -> tuple[list[Copy], Hashes]:
        signature = self.signature_of(video_id)
        hashes, held = hashes_of(signature, self._keyframes)
        copies, common = self._library.find(signature, hashes)
        return copies, hashes.where(held & ~common)
