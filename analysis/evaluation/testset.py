"""A benchmark: media with captions or with labels."""

from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import datasets
import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch.nn.functional import normalize
from xxhash import xxh3_128_intdigest

from reelset.analysis.evaluation.encoder import BATCH, Encoder, Kind
from reelset.analysis.evaluation.external import decode, load_split, media_column, undecoded
from reelset.analysis.evaluation.retrieval import Scores, retrieval, zero_shot
from reelset.analysis.evaluation.spelling import parse
from reelset.analysis.lists import plain_name, read_classes
from reelset.analysis.overlap import spellings, video_names
from reelset.analysis.reading import ahead
from reelset.builder.progress import Progress
from reelset.loaders.errors import ReelsetError
from reelset.loaders.location import Location

KEYS = ("config", "split", "media", "text", "label", "classes", "prompt", "youtube_id")
PROMPTS = {"image": "a photo of a {}.", "video": "a video of {}.", "audio": "the sound of {}."}
_TEXTS = ("text", "caption", "captions", "txt", "sentences")
_LABELS = ("label", "class", "cls", "category")


class TestSet:
    """Loaded and checked at once, so that a mistake shows before any training."""

    def __init__(self, spec: str, kinds: list[Kind], trained_on: Location | None) -> None:
        self.name, self._keys = parse(spec, KEYS)
        rows = load_split(self.name, self._keys.get("config"), self._keys.get("split"), ("test", "validation"))
        self._column, self.kind = media_column(rows, self.name, kinds, self._keys.get("media"))
        self._media = undecoded(rows, self._column, self.kind)
        self._prompts: list[str] = []
        self._texts, answers = self._answers(rows)
        overlapping = self._overlapping(rows, trained_on)
        self._overlap = len(overlapping)

        # Some sets repeat their media for each caption. Its first row stands for all.
        items: dict[int, tuple[int, int]] = {}
        pairs = []
        for row, (cell, own) in enumerate(zip(self._media[self._column], answers, strict=True)):
            if cell and own and row not in overlapping:
                key = row if self._prompts else xxh3_128_intdigest(cell["bytes"] or cell["path"].encode())
                item, _ = items.setdefault(key, (len(items), row))
                pairs += [(item, text) for text in own]
        if len(items) < 2:
            raise ReelsetError(f"{self.name} has {len(items)} rows with media and a caption or label to score on.")
        self._rows, self._pairs = [row for _, row in items.values()], np.array(pairs)
        if not self._prompts:
            used, self._pairs[:, 1] = np.unique(self._pairs[:, 1], return_inverse=True)
            self._texts = [self._texts[number] for number in used]

    def _answers(self, rows: datasets.Dataset) -> tuple[list[str], list[list[int]]]:
        """The captions or class names, and for each row the numbers of the right ones."""
        keys, present = self._keys, rows.column_names
        texts = [name for name in _TEXTS if name in present and not keys.keys() & {"label", "classes", "prompt"}][:1]
        if texts := keys["text"].split("+") if "text" in keys else texts:
            return _numbered(map(_flat, zip(*(self._values(rows, name) for name in texts), strict=True)))
        typed = [name for name, feature in rows.features.items() if isinstance(feature, datasets.ClassLabel)]
        if not (label := keys.get("label") or next((name for name in (*_LABELS, *typed) if name in present), None)):
            raise ReelsetError(f"Name a column of {self.name} with text= or label=. It has: {', '.join(present)}.")
        self._prompts = keys.get("prompt", PROMPTS[self.kind]).split("|")
        if not all("{}" in prompt for prompt in self._prompts):
            raise ReelsetError("A prompt needs {} in the place of the class's name.")
        labels = [_flat(value) for value in self._values(rows, label)]
        if "classes" in keys:
            names = [synonyms[0] for synonyms in read_classes(keys["classes"])]
        elif label in typed:
            names = [plain_name(name.partition(",")[0]) for name in rows.features[label].names]
        elif all(isinstance(value, str) for own in labels for value in own):
            return _numbered([plain_name(value) for value in own] for own in labels)
        else:
            raise ReelsetError(f"The labels of {self.name} are numbers. Give their names with classes=FILE.")
        if not all(isinstance(value, int) and value < len(names) for own in labels for value in own):
            raise ReelsetError(f"The labels of {self.name} are not all numbers below {len(names)}, the class count.")
        return names, [[value for value in own if value >= 0] for own in labels]  # -1 is a label that is withheld

    def _values(self, rows: datasets.Dataset, column: str) -> list[Any]:
        if column not in rows.column_names:
            raise ReelsetError(f"{self.name} has no column {column!r}. It has: {', '.join(rows.column_names)}.")
        return rows.data[column].to_pylist()

    def _overlapping(self, rows: datasets.Dataset, trained_on: Location | None) -> set[int]:
        if "youtube_id" not in self._keys:
            return set()
        if trained_on is None:
            raise ReelsetError("youtube_id= leaves out videos of the training data. Name that with --trained-on.")
        ids = [spellings(str(value)) for value in self._values(rows, self._keys["youtube_id"])]
        shared = set().union(*ids).intersection(chain.from_iterable(video_names(trained_on)))
        return {row for row, own in enumerate(ids) if own & shared}

    def score(self, encoder: Encoder, progress: Progress) -> Scores:
        with PartialState().split_between_processes(self._rows) as rows:
            media = torch.cat(gather_object(list(self._embed(encoder, rows, progress))))
        if self._prompts:
            prompted = ([prompt.replace("{}", name) for name in self._texts] for prompt in self._prompts)
            scores = zero_shot(media, sum(normalize(encoder.embed_texts(each)) for each in prompted), self._pairs)
        else:
            scores = retrieval(media, encoder.embed_texts(self._texts), self._pairs)
        return scores.model_copy(update={"overlapping": self._overlap})

    def _embed(self, encoder: Encoder, rows: list[int], progress: Progress) -> Iterator[torch.Tensor]:
        done = 0
        decoded = ahead(lambda row: decode(self._media[row][self._column], encoder), rows)
        for batch in batched(decoded, BATCH, strict=False):
            yield encoder.embed_media(batch)
            progress(f"score {self.name}", done := done + len(batch), len(rows), "rows")


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in _flat(each)]
    return [] if value in (None, "") else [value]


def _numbered(rows: Iterable[list[Any]]) -> tuple[list[str], list[list[int]]]:
    numbers: dict[str, int] = {}
    answers = []
    for own in rows:
        if wrong := [text for text in own if not isinstance(text, str)]:
            raise ReelsetError(f"A caption must be text, or a list of texts, and {wrong[0]!r:.80} is neither.")
        answers.append([numbers.setdefault(text, len(numbers)) for text in own])
    return list(numbers), answers
