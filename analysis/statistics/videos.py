"""Statistics by source video. They take a few numbers for each video, and nothing for each row."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from reelset.analysis.overlap import video_names
from reelset.analysis.reading import sources
from reelset.analysis.statistics.figures import Share
from reelset.loaders.columns import Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location
from reelset.loaders.manifest import SOURCES_TABLE

FACETS = {"meta_platform": "platform", "meta_category": "category", "meta_language": "language"}
UPLOAD_DATE = "meta_upload_date"
LISTED = 20
UNKNOWN, OTHERS = "(unknown)", "(others)"
MOST_ROWS = 9
_YEAR = r"(?:^|\D)(?P<year>19\d\d|20\d\d)(?:\d{4})?(?:\D|$)"  # of 20240131, 2024-01-31 or 31.01.2024
_DURATIONS = {0: "0 s", 10: "10 s", 30: "30 s", 60: "1 min", 120: "2 min", 300: "5 min", 600: "10 min", 1800: "30 min"}
_DURATIONS |= {3600: "1 h"}


class _Facet:
    """One label for each video."""

    def __init__(self, videos: int) -> None:
        self.codes = np.zeros(videos, np.int32)
        self.names = {UNKNOWN: 0}

    def set(self, videos: np.ndarray, labels: pa.Array) -> None:
        encoded = pc.utf8_trim_whitespace(labels.cast(pa.string())).fill_null("").dictionary_encode()
        own = [self.names.setdefault(name or UNKNOWN, len(self.names)) for name in encoded.dictionary.to_pylist()]
        codes = np.array(own, np.int32)[encoded.indices.to_numpy()]
        self.codes[videos[codes > 0]] = codes[codes > 0]


class Videos:
    def __init__(self, location: Location) -> None:
        self._location, self._count = location, location.manifest.sources.videos
        self._facets: dict[str, _Facet] = defaultdict(lambda: _Facet(self._count))
        self._rows: dict[Config, np.ndarray] = defaultdict(lambda: np.zeros(self._count, np.int32))
        self.seconds, self._durations = 0.0, np.zeros(len(_DURATIONS), np.int64)
        hashes, done = np.zeros(self._count, np.uint64), 0
        for batch in sources(location, ["video_id", "collection", "duration"]):
            if done + len(batch) > self._count:
                raise self._mismatch()
            videos, done = np.arange(done, done + len(batch)), done + len(batch)
            hashes[videos] = _hashes(batch["video_id"])
            self._facets["collection"].set(videos, batch["collection"])
            seconds = batch["duration"].drop_null().to_numpy()
            self.seconds += float(seconds.sum())
            self._durations += np.histogram(seconds, [*_DURATIONS, np.inf])[0]
        self._order = np.argsort(hashes).astype(np.uint32)
        self._hashes = hashes[self._order]

    def add(self, config: Config, table: pa.Table) -> None:
        encoded = table["video_id"].combine_chunks().dictionary_encode()
        hashes = _hashes(encoded.dictionary)
        places = np.searchsorted(self._hashes, hashes).clip(max=self._count - 1)
        if not self._count or (self._hashes[places] != hashes).any():
            raise self._mismatch()
        videos = self._order[places]
        _, firsts, counts = np.unique(encoded.indices.to_numpy(), return_index=True, return_counts=True)
        self._rows[config][videos] += counts
        for column in (name for name in (*FACETS, UPLOAD_DATE) if name in table.column_names):
            labels = table[column].take(firsts).combine_chunks()
            if column == UPLOAD_DATE:
                labels = pc.struct_field(pc.extract_regex(labels.cast(pa.string()), _YEAR), "year")
            self._facets[column].set(videos, labels)

    def _mismatch(self) -> ReelsetError:
        return ReelsetError(f"{SOURCES_TABLE} of {self._location.name} does not fit its shards. Run `reelset verify`.")

    def giving(self, config: Config) -> int:
        return int(np.count_nonzero(self._rows[config]))

    def rows_per_video(self, config: Config) -> dict[str, int]:
        counts = np.bincount(self._rows[config].clip(max=MOST_ROWS), minlength=MOST_ROWS + 1)[1:].tolist()
        return dict(zip([*map(str, range(1, MOST_ROWS)), f"{MOST_ROWS}+"], counts, strict=True))

    def durations(self) -> dict[str, int]:
        edges = list(_DURATIONS.values())
        labels = [*(f"{low} to {high}" for low, high in pairwise(edges)), f"{edges[-1]} or more"]
        return dict(zip(labels, self._durations.tolist(), strict=True))

    def years(self) -> dict[str, int]:
        if not (facet := self._facets.get(UPLOAD_DATE)) or len(facet.names) == 1:
            return {}
        counts = dict(zip(facet.names, np.bincount(facet.codes, minlength=len(facet.names)).tolist(), strict=True))
        unknown = counts.pop(UNKNOWN)
        years = map(str, range(int(min(counts)), int(max(counts)) + 1))
        return {year: counts.get(year, 0) for year in years} | ({UNKNOWN: unknown} if unknown else {})

    def shares(self) -> dict[str, list[Share]]:
        named = {"collection": "collection"} | FACETS
        known = {title: facet for name, title in named.items() if (facet := self._facets.get(name))}
        return {title: self._largest(facet) for title, facet in known.items() if len(facet.names) > 1}

    def _largest(self, facet: _Facet) -> list[Share]:
        names, videos = list(facet.names), np.bincount(facet.codes)
        order = sorted(np.flatnonzero(videos), key=lambda code: (-videos[code], names[code]))
        shares = [self._share(names[code], facet.codes == code) for code in order[:LISTED]]
        return shares + [self._share(OTHERS, ~np.isin(facet.codes, order[:LISTED]))] * (len(order) > LISTED)

    def overlap(self, lists: Sequence[tuple[str, set[str]]]) -> list[Share]:
        return [
            self._share(name, np.fromiter((bool(own & listed) for own in video_names(self._location)), bool))
            for name, listed in lists
        ]

    def _share(self, name: str, members: np.ndarray) -> Share:
        rows = {config: int(counts[members].sum()) for config, counts in self._rows.items()}
        return Share(name=name, videos=int(members.sum()), rows=rows)


def video_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if name in ("video_id", UPLOAD_DATE, *FACETS)]


def _hashes(ids: pa.Array) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, ids.cast(pa.binary()).to_pylist()), np.uint64)
