"""Captions as word numbers. Python sees each distinct spelling once; everything else is done on arrays."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PREPOSITIONS = """aboard about above across after against along alongside amid amidst among amongst around as at atop
    before behind below beneath beside besides between beyond by despite down during except for from in inside into like
    near of off on onto opposite out outside over past per since through throughout till to toward towards under
    underneath unlike until up upon versus via with within without"""
_PRONOUNS = """i me mine myself you yours yourself yourselves he him himself she her hers herself it itself we us ours
    ourselves they them theirs themselves who whom whose whoever what whatever which whichever someone somebody
    something anyone anybody anything everyone everybody everything nobody nothing none there others"""
_CONJUNCTIONS = """and but or nor so yet although though because if unless whereas whether while whilst when whenever
    where wherever than"""
_DETERMINERS = """a an the this that these those my your his its our their all another any both each either every few
    many more most much neither no other several some such"""
STOP_WORDS = frozenset(f"{_PREPOSITIONS} {_PRONOUNS} {_CONJUNCTIONS} {_DETERMINERS}".split())

_BETWEEN = re.compile(r"(?<!\w)['-]|['-](?!\w)|[^\w'-]|_")


def words_of(text: str) -> list[str]:
    """Runs of letters and digits in lower case, with any hyphens and apostrophes inside them."""
    text = unicodedata.normalize("NFC", text.lower()).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    # Vowel signs and accents belong to their word, though `\w` does not match them.
    spaced = _BETWEEN.sub(lambda sign: sign[0] if _is_mark(sign[0]) else " ", text)
    return [word for word in spaced.split() if any(map(str.isalnum, word))]


def _is_mark(sign: str) -> bool:
    return unicodedata.category(sign).startswith("M")


@dataclass
class Words:
    """A batch of captions, word by word."""

    captions: int
    numbers: np.ndarray
    rows: np.ndarray  # the caption of each word


class Vocabulary:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._spellings: dict[str, list[int]] = {}

    def add(self, words: Iterable[str]) -> list[int]:
        return [self.numbers.setdefault(word, len(self.numbers)) for word in words]

    def encode(self, captions: pa.Array) -> Words:
        pieces = pc.utf8_split_whitespace(captions)
        spelled = pc.dictionary_encode(pieces.flatten())
        known = pa.array(map(self._spelled, spelled.dictionary.to_pylist()), pa.list_(pa.int32()))
        words = known.take(spelled.indices)
        rows = np.repeat(np.arange(len(captions)), np.diff(words.offsets.to_numpy()[pieces.offsets.to_numpy()]))
        return Words(len(captions), words.flatten().to_numpy(), rows)

    def _spelled(self, spelling: str) -> list[int]:
        if (found := self._spellings.get(spelling)) is None:
            found = self._spellings[spelling] = self.add(words_of(spelling))
        return found


def rows_with(numbers: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    """For each number below `size`, the count of rows that hold it at least once."""
    pairs = np.sort(rows << 32 | numbers)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] & 0xFFFFFFFF, minlength=size)
