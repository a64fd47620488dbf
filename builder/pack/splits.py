"""Which split a video goes to. That depends only on the video and on those that came before it."""

from collections import defaultdict
from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

from reelset.builder.duplicates.agreement import Stretch
from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.rows import seconds, touches
from reelset.builder.pack.settings import Splits
from reelset.loaders.columns import Row

STRADDLES = "copy in another split"
STRAYS = "belongs to another split"

# Videos that share less than both of these, such as a channel's opening titles, need not share a split.
_KIN_SECONDS, _KIN_SHARE = 15, 0.25


def draw(value: object, settings: Splits) -> str:
    place = xxh3_64_intdigest(f"{settings.seed} {value}".encode()) / 2**64
    return "test" if place < settings.test else "validation" if place < settings.test + settings.validation else "train"


class Splitter:
    def __init__(self, settings: Splits, earlier: dict[str, tuple[str, float]]) -> None:
        """`earlier` holds the split and the duration of each video that has rows. Add to it as videos get rows."""
        self.settings, self.earlier = settings, earlier

    def choose(self, video_id: str, value: object, duration: float, copies: Sequence[Copy], keeps_copies: bool) -> str:
        """`value` is the video's in the column to split by. One that has none is split as by video."""
        if self.settings.by != "video_id" and value not in (None, ""):
            return draw(value, self.settings)
        shared: defaultdict[str, list[Stretch]] = defaultdict(list)
        for copy in copies:
            if copy.of in self.earlier:
                shared[copy.of].append(copy.stretch)
        for other in sorted(shared, key=lambda other: -seconds(shared[other])):
            split, length = self.earlier[other]
            if keeps_copies or seconds(shared[other]) >= min(_KIN_SECONDS, _KIN_SHARE * min(duration, length)):
                return split
        return draw(video_id, self.settings)

    def objection(self, row: Row, split: str, copies: Sequence[Copy]) -> str | None:
        """Why a row cannot go to its video's split."""
        by = self.settings.by
        if by != "video_id" and row.get(by) not in (None, "") and draw(row[by], self.settings) != split:
            return STRAYS
        elsewhere = (copy.stretch for copy in copies if self.earlier.get(copy.of, (split,))[0] != split)
        return STRADDLES if touches(row, elsewhere) else None
