"""What all local models share: decoding ahead, and smaller batches when a batch fails."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch

from reelset.builder.captions.cpu import use_threads
from reelset.builder.captions.loading import Loaded
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.captions.spec import Spec
from reelset.builder.runner.launch import cores
from reelset.loaders.columns import Row

BATCHES_PER_TASK = {"cpu": 2, "cuda": 8}
TOO_LARGE = "out of memory, even in a batch of one"


class _Batch(NamedTuple):
    decoded: dict[str, Any]  # by row id
    inputs: Any  # None where the batch has to be split


class _Prepared(NamedTuple):
    failed: Answers
    batches: list[_Batch]  # several, once the GPU's memory has run out


class LocalModel(ABC):
    def __init__(self, spec: Spec, column: str, loaded: Loaded, batch_size: int | None) -> None:
        self.spec, self.column = spec, column
        self.model, self.processor = loaded.model, loaded.processor
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)
        device = self.model.device.type
        self.batch_size = batch_size or (8 if spec.task == "video" else 16 if device == "cpu" else 32)
        self.task_rows = max(16, self.batch_size * BATCHES_PER_TASK[device])
        self.threads = 1 if device == "cpu" else min(cores(), 8)
        self.ahead = self.threads + 1
        self._fits = self._settled = self.batch_size  # `prepare` must not see sizes that are only being tried
        torch.set_num_threads(cores())

    @abstractmethod
    def decode(self, row: Row) -> Any:
        """A row's input, or a RowError."""

    @abstractmethod
    def collate(self, decoded: list[Any]) -> Any:
        """The tensors of a batch."""

    @abstractmethod
    def infer(self, ids: list[str], inputs: Any) -> Answers:
        """Run the model on a batch."""

    def prepare(self, rows: list[Row]) -> _Prepared:
        use_threads(1)  # this thread's own team would spin on the model's cores
        failed: Answers = {}
        decoded = {}
        for row in rows:
            try:
                decoded[row["id"]] = self.decode(row)
            except RowError as error:
                failed[row["id"]] = error
        items, size = list(decoded.items()), self._settled
        return _Prepared(failed, [self._batch(dict(items[at : at + size])) for at in range(0, len(items), size)])

    def _batch(self, decoded: dict[str, Any]) -> _Batch:
        try:
            return _Batch(decoded, self.collate([*decoded.values()]))
        except ValueError, RuntimeError:  # `answer` finds the row that is to blame
            return _Batch(decoded, None)

    def answer(self, prepared: _Prepared) -> Answers:
        answers = dict(prepared.failed)
        for batch in prepared.batches:
            answers |= self._attempt(*batch)
        if any(str(answer) == TOO_LARGE for answer in answers.values()):  # that row was to blame, not the batch's size
            self._fits = self._settled
        self._settled = self._fits
        return answers

    def _attempt(self, decoded: dict[str, Any], inputs: Any = None) -> Answers:
        ids = list(decoded)
        if len(ids) <= self._fits:
            try:
                with torch.inference_mode():
                    answers = self.infer(ids, self.collate([*decoded.values()]) if inputs is None else inputs)
            except torch.AcceleratorError:  # the device is lost, and every later row would fail too
                raise
            except torch.OutOfMemoryError:
                cause = TOO_LARGE
                if len(ids) > 1:
                    self._fits = (len(ids) + 1) // 2
            except (ValueError, IndexError, RuntimeError) as error:
                cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
            else:
                return answers
            torch.cuda.empty_cache()  # out here, the traceback no longer holds the batch's tensors
            if len(ids) == 1:
                return {ids[0]: RowError(cause)}
        half = (len(ids) + 1) // 2
        first, second = ({id: decoded[id] for id in part} for part in (ids[:half], ids[half:]))
        return self._attempt(first) | self._attempt(second)
