"""Statistics of captions: their length, their words, and the classes that they name."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from reelset.analysis.statistics.figures import Coverage, Mention, Text
from reelset.analysis.statistics.spread import Spread
from reelset.analysis.statistics.words import STOP_WORDS, Vocabulary, Words, rows_with, words_of

TOP_WORDS = 60


class Captions:
    def __init__(self, classes: Sequence[Sequence[str]] | None = None) -> None:
        self._vocabulary = Vocabulary()
        self._classes = _Classes(classes, self._vocabulary) if classes else None
        self._lengths = Spread(whole=True)
        self._rows = np.zeros(0, np.int64)  # by word

    def add(self, column: pa.ChunkedArray) -> None:
        words = self._vocabulary.encode(column.drop_null().combine_chunks())
        self._lengths.add(np.bincount(words.rows, minlength=words.captions))
        rows = rows_with(words.numbers, words.rows, len(self._vocabulary.numbers))
        rows[: len(self._rows)] += self._rows
        self._rows = rows
        if self._classes:
            self._classes.add(words)

    def result(self) -> Text | None:
        if not (lengths := self._lengths.result()):
            return None
        used = [(word, rows) for word, rows in zip(self._vocabulary.numbers, self._rows.tolist(), strict=True) if rows]
        content = [(word, rows) for word, rows in used if word not in STOP_WORDS]
        return Text(
            captions=lengths.count,
            words_per_caption=lengths,
            vocabulary=len(used),
            vocabulary_without_stop_words=len(content),
            top_words=_mentions(content, lengths.count, TOP_WORDS),
            coverage=self._classes.result(lengths.count) if self._classes else None,
        )


def _mentions(counts: Iterable[tuple[str, int]], captions: int, limit: int | None = None) -> list[Mention]:
    ranked = sorted(counts, key=lambda each: (-each[1], each[0]))[:limit]
    return [Mention(name=name, rows=rows, percent=100 * rows / captions) for name, rows in ranked]


class _Classes:
    """A tree of the names' words, which all positions of a batch descend together."""

    def __init__(self, classes: Sequence[Sequence[str]], vocabulary: Vocabulary) -> None:
        self._names = [names[0] for names in classes]
        branches: dict[int, int] = {}  # to a node, from its parent in the upper half and a word in the lower
        ends: list[list[int]] = [[]]  # by node, the classes that it names
        for number, names in enumerate(classes):
            for name in names:
                node = 0
                for word in vocabulary.add(words_of(name)):
                    if (node := branches.setdefault(node << 32 | word, len(ends))) == len(ends):
                        ends.append([])
                ends[node].append(number)
        self._keys, self._nodes = np.array(sorted(branches.items()), np.int64).reshape(-1, 2).T
        self._ends = pa.array(ends, pa.list_(pa.int64()))
        self._words = len(vocabulary.numbers)  # later words are in no name
        self._rows, self._any = np.zeros(len(classes), np.int64), 0

    def add(self, words: Words) -> None:
        places = np.flatnonzero(words.numbers < self._words)
        nodes = np.zeros(len(places), np.int64)
        row_after = np.append(words.rows[1:], -1)
        found = [np.zeros((2, 0), np.int64)]
        while len(places):
            keys = nodes << 32 | words.numbers[places]
            branch = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
            fits = self._keys[branch] == keys
            places, nodes = places[fits], self._nodes[branch[fits]]
            named = self._ends.take(nodes)
            rows = np.repeat(words.rows[places], named.value_lengths().to_numpy())
            found.append(np.stack([named.flatten().to_numpy(), rows]))
            goes_on = row_after[places] == words.rows[places]
            places, nodes = places[goes_on] + 1, nodes[goes_on]
        classes, rows = np.concatenate(found, axis=1)
        self._rows += rows_with(classes, rows, len(self._names))
        self._any += int(np.count_nonzero(np.bincount(rows)))

    def result(self, captions: int) -> Coverage:
        return Coverage(
            classes=len(self._names),
            covered=int(np.count_nonzero(self._rows)),
            rows=self._any,
            mentions=_mentions(zip(self._names, self._rows.tolist(), strict=True), captions),
        )
