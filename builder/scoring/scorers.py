"""Scorers as the annotate stage runs them. A row gives a few frames or windows of sound, and one number."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from reelset.builder.captions import media
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.scoring.encoders import Classifier, DualEncoder
from reelset.builder.scoring.events import EVENTS
from reelset.loaders.columns import Row

FRAMES = 4  # of a clip
_SIDE = 768  # pixels; more than these models look at


class _Batch(NamedTuple):
    rows: list[Row]
    counts: list[int]  # the pieces of each row in `inputs`
    inputs: Any
    failed: Answers


class _Scorer:
    task_rows, batch_size, threads, ahead = 128, 8, 2, 2

    def __init__(self, column: str) -> None:
        self._column = column

    def prepare(self, rows: list[Row]) -> _Batch:
        batch, pieces = _Batch([], [], None, {}), []
        for row in rows:
            try:
                own = self._pieces(row)
            except RowError as error:
                batch.failed[row["id"]] = error
            else:
                pieces += own
                batch.rows.append(row)
                batch.counts.append(len(own))
        return batch._replace(inputs=self._inputs(pieces) if pieces else None)

    def answer(self, prepared: _Batch) -> Answers:
        scores = self._scores(prepared) if prepared.rows else []
        return prepared.failed | {
            row["id"]: {self._column: round(float(score), 5)} if math.isfinite(score) else RowError("not a number")
            for row, score in zip(prepared.rows, scores, strict=True)
        }

    def _pieces(self, row: Row) -> list[Any]:
        return _frames(row)

    def _inputs(self, pieces: list[Any]) -> Any:
        raise NotImplementedError

    def _scores(self, batch: _Batch) -> Sequence[float]:
        raise NotImplementedError


class _Cosine(_Scorer):
    def _scores(self, batch: _Batch) -> Sequence[float]:
        return torch.linalg.vecdot(*self.vectors(batch)).tolist()

    def vectors(self, batch: _Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The two unit vectors of each row that are compared."""
        raise NotImplementedError


class Agreement(_Cosine):
    """Of a row's text and the mean of its pieces."""

    def __init__(self, column: str, encoder: DualEncoder, text: str) -> None:
        super().__init__(column)
        self._encoder, self._text = encoder, text

    def _pieces(self, row: Row) -> list[Any]:
        return _windows(row, self._encoder) if self._encoder.hears else _frames(row)

    def _inputs(self, pieces: list[Any]) -> Any:
        return self._encoder.media_inputs(pieces)

    def vectors(self, batch: _Batch) -> tuple[torch.Tensor, torch.Tensor]:
        texts = [row[self._text] for row in batch.rows]
        return _media_vectors(self._encoder, batch.inputs, batch.counts), _text_vectors(self._encoder, texts)


class Belonging(_Cosine):
    """Of how likely each event is by the sound, and by the picture. With square roots, both are unit vectors."""

    def __init__(self, column: str, ear: DualEncoder, eye: DualEncoder) -> None:
        super().__init__(column)
        self._encoders = ear, eye
        self._events = _text_vectors(ear, [f"The sound of {event}." for event in EVENTS]), _text_vectors(eye, EVENTS)

    def _pieces(self, row: Row) -> list[Any]:
        return [(_windows(row, self._encoders[0]), _frames(row))]

    def _inputs(self, pieces: list[Any]) -> Any:
        return [
            (encoder.media_inputs(list(chain(*rows))), list(map(len, rows)))
            for encoder, rows in zip(self._encoders, zip(*pieces, strict=True), strict=True)
        ]

    def vectors(self, batch: _Batch) -> tuple[torch.Tensor, torch.Tensor]:
        heard, seen = (
            (encoder.scale * _media_vectors(encoder, *inputs) @ events.T).softmax(1).sqrt()
            for encoder, inputs, events in zip(self._encoders, batch.inputs, self._events, strict=True)
        )
        return heard, seen


class Classification(_Scorer):
    """A clip is as unsafe as its worst frame, and as beautiful as its mean one."""

    def __init__(self, column: str, classifier: Classifier) -> None:
        super().__init__(column)
        self._classifier = classifier

    def _inputs(self, pieces: list[Any]) -> Any:
        return self._classifier.inputs(pieces)

    def _scores(self, batch: _Batch) -> Sequence[float]:
        scores = np.split(self._classifier.scores(batch.inputs), np.cumsum(batch.counts)[:-1])
        return [own.mean() if self._classifier.regresses else own.max() for own in scores]


def _frames(row: Row) -> list[Any]:
    if "image" in row:
        return [media.still(row["image"]["bytes"], _SIDE)]
    return media.clip(row["video"]["bytes"], FRAMES, _SIDE).frames


def _windows(row: Row, encoder: DualEncoder) -> list[Any]:
    if not len(samples := media.sound((row.get("audio") or row["video"])["bytes"], encoder.sample_rate)):
        raise RowError("no sound")
    return np.array_split(samples, -(-len(samples) // encoder.window))


@torch.inference_mode()
def _media_vectors(encoder: DualEncoder, inputs: Any, counts: list[int]) -> torch.Tensor:
    return normalize(torch.stack([own.mean(0) for own in normalize(encoder.media(inputs)).split(counts)]))


@torch.inference_mode()
def _text_vectors(encoder: DualEncoder, texts: list[str]) -> torch.Tensor:
    return normalize(encoder.text(encoder.text_inputs(texts)))
