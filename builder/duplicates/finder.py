"""Checking videos, one after another, against a dataset and against those that came before them."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from reelset.builder.duplicates.hashes import Hashes
from reelset.builder.duplicates.library import Copy, Library
from reelset.builder.duplicates.lookalikes import Lookalikes
from reelset.builder.duplicates.rows import seconds
from reelset.builder.duplicates.signature import Signature
from reelset.builder.duplicates.store import Store

INDEXED = 4_000_000  # hashes in memory at once, about 1 GB. A larger dataset is searched piece by piece
TOGETHER = 4096  # steps of short videos that are looked up at once
_MOST_TOGETHER = 128  # videos
_CACHED = 500_000  # steps, about 50 MB
_OVERHEAD = 10  # steps whose memory an empty signature takes

Signatures = Mapping[str, Callable[[], Signature]]  # by video id


class Finder:
    def __init__(
        self, store: Store, packed: Collection[str], new: Signatures, stills: Mapping[str, bytes], keyframes: bool
    ) -> None:
        """`stills` are embeddings of new videos. `keyframes` says that the dataset may know only those of a video."""
        self._store, self._new = store, new
        self._cache: OrderedDict[str, Signature] = OrderedDict()
        self._cached = 0
        self._stills, self._keyframes = stills, keyframes
        self._found: defaultdict[str, list[Copy]] = defaultdict(list)
        self._library = Library(self.signature_of)
        for video_id, hashes in store.hashes(packed):
            if self._library.size >= INDEXED:
                for each, copies, _ in self._library.find(self._batches(new), keyframes):
                    self._found[each] += copies
                self._library = Library(self.signature_of)
            self._library.add(video_id, hashes)
        self._lookalikes = Lookalikes(self.signature_of)
        for row in store.records(["video_id", "stills"]) if stills else ():
            if row["video_id"] in packed:
                self._lookalikes.add(row["video_id"], row["stills"])

    def signature_of(self, video_id: str) -> Signature:
        if video_id not in self._cache:
            while self._cached > _CACHED:
                self._cached -= self._cache.popitem(last=False)[1].steps + _OVERHEAD
            self._cache[video_id] = self._new[video_id]() if video_id in self._new else self._store.signature(video_id)
            self._cached += self._cache[video_id].steps + _OVERHEAD
        self._cache.move_to_end(video_id)
        return self._cache[video_id]

    def check_all(self, ids: Iterable[str]) -> Iterator[tuple[str, list[Copy], Hashes]]:
        """What each new video repeats, and the hashes by which later ones can find it once it is admitted."""
        for video_id, copies, hashes in self._library.find(self._batches(ids), self._keyframes):
            copies += self._found.pop(video_id, ())
            for alike in self._lookalikes.find(video_id, self._stills.get(video_id)):
                start, end = alike.stretch[:2]
                if seconds([copy.stretch for copy in copies if copy.of == alike.of], start, end) < end - start - 1:
                    copies.append(alike)
            yield video_id, copies, hashes

    def admit(self, video_id: str, hashes: Hashes) -> None:
        self._library.add(video_id, hashes)
        self._lookalikes.add(video_id, self._stills.get(video_id))

    def _batches(self, ids: Iterable[str]) -> Iterator[dict[str, Signature]]:
        batch: dict[str, Signature] = {}
        steps = 0
        for video_id in ids:
            signature = self.signature_of(video_id)
            if batch and (steps + signature.steps > TOGETHER or len(batch) >= _MOST_TOGETHER):
                yield batch
                batch, steps = {}, 0
            batch[video_id], steps = signature, steps + signature.steps
        if batch:
            yield batch
