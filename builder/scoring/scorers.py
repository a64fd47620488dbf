"""Scorers as the annotate stage runs them. A row gives a few frames or windows of sound, and one number."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from reelset.builder.captions import media
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.scoring.encoders import Classifier, DualEncoder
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
        if "image" in row:
            return [media.still(row["image"]["bytes"], _SIDE)]
        return media.clip(row["video"]["bytes"], FRAMES, _SIDE).frames

    def _inputs(self, pieces: list[Any]) -> Any:
        raise NotImplementedError

    def _scores(self, batch: _Batch) -> Sequence[float]:
        raise NotImplementedError


class Agreement(_Scorer):
    """The cosine between a row's text and the mean of its pieces."""

    def __init__(self, column: str, encoder: DualEncoder, text: str) -> None:
        super().__init__(column)
        self._encoder, self._text = encoder, text

    def _pieces(self, row: Row) -> list[Any]:
        if not self._encoder.hears:
            return super()._pieces(row)
        rate, longest = self._encoder.sample_rate, self._encoder.window
        if not len(samples := media.sound((row.get("audio") or row["video"])["bytes"], rate)):
            raise RowError("no sound")
        return np.array_split(samples, -(-len(samples) // longest))

    def _inputs(self, pieces: list[Any]) -> Any:
        return self._encoder.media_inputs(pieces)

    def _scores(self, batch: _Batch) -> Sequence[float]:
        return torch.linalg.vecdot(*self.vectors(batch)).tolist()

    @torch.inference_mode()
    def vectors(self, batch: _Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's unit vectors of its media and of its text."""
        encoder = self._encoder
        means = torch.stack([own.mean(0) for own in normalize(encoder.media(batch.inputs)).split(batch.counts)])
        return normalize(means), normalize(encoder.text(encoder.text_inputs([row[self._text] for row in batch.rows])))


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
