"""Rows as one batch: decoded tensors, or a transformers processor's inputs for its model."""

import math
import wave
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import av
import torch
from torch.utils.data import default_collate

from reelset.loaders.columns import MEDIA_TYPES, Columns, ColumnType, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.pytorch.pictures import Pictures
from reelset.loaders.pytorch.sounds import Sounds

Batch = dict[str, Any]

AHEAD = 4  # pictures for each thread that wait for a transform, perhaps at their full size


@dataclass(frozen=True)
class Collator:
    columns: Columns
    pictures: Pictures
    sounds: Sounds
    threads: int
    transform: Callable[[torch.Tensor], Any] | None
    processor: Any
    processor_kwargs: Mapping[str, Any]

    def __call__(self, rows: Sequence[Row]) -> Batch:
        batch = {name: self._column(kind, [row[name] for row in rows]) for name, kind in self.columns.items()}
        if self.processor is not None:
            inputs = self._process(batch)
            return {name: batch[name] for name, kind in self.columns.items() if kind not in MEDIA_TYPES} | inputs
        if "audio" in batch:
            batch |= self.sounds.batch(batch["audio"])
        for name in batch.keys() & {"image", "video"}:
            if len({getattr(picture, "shape", None) for picture in batch[name]}) == 1:
                batch[name] = default_collate(batch[name])
        return batch

    def _column(self, kind: ColumnType, values: list[Any]) -> Any:
        if kind == "audio":
            return [resampled() for resampled in _in_threads(self.sounds.decode, values, self.threads)]
        if kind in MEDIA_TYPES:
            return self._pictures(self.pictures.still if kind == "image" else self.pictures.clip, values)
        if kind == "float64":
            return torch.tensor([math.nan if value is None else value for value in values], dtype=torch.float64)
        return values if kind == "string" or None in values else torch.tensor(values)

    def _pictures(self, decode: Callable[[bytes], torch.Tensor], cells: list[Row]) -> list[Any]:
        """Decoders share the threads. The transform stays in this one, to draw its random numbers in row order."""
        step = AHEAD * self.threads if self.transform else len(cells)
        pictures: list[Any] = []
        for first in range(0, len(cells), step):
            decoded = _in_threads(decode, cells[first : first + step], self.threads)
            pictures += map(self.transform, decoded) if self.transform else decoded
        return pictures

    def _process(self, batch: Batch) -> Batch:
        """Give the processor each kind of data that it has a part for."""
        processor = self.processor
        given: dict[str, Any] = {}
        if "text" in batch:
            if None in batch["text"]:
                raise ReelsetError(
                    "The processor needs captions, and a row has none. Run `reelset caption`, or leave such rows out "
                    'with filters=pyarrow.compute.field("text").is_valid(), or leave "text" out of `columns`.'
                )
            # A model that takes no mask, such as SigLIP, has only ever seen text that is padded to its full length.
            padding = "longest" if "attention_mask" in processor.tokenizer.model_input_names else "max_length"
            given |= {"text": batch["text"], "text_kwargs": self._unless_set(padding=padding, truncation=True)}
        if "image" in batch and hasattr(processor, "image_processor"):
            given["images"] = batch["image"]
        if "video" in batch and hasattr(processor, "video_processor"):
            given |= {"videos": batch["video"], "videos_kwargs": self._unless_set(do_sample_frames=False)}
        elif "video" in batch and hasattr(processor, "image_processor"):
            given["images"] = [frame for clip in batch["video"] for frame in clip]
        if "audio" in batch and hasattr(processor, "feature_extractor"):
            given |= {"audio": batch["audio"], "audio_kwargs": {"sampling_rate": self.sounds.sample_rate}}
        for key, value in self.processor_kwargs.items():
            given[key] = given.get(key, {}) | value if isinstance(value, dict) else value
        return {"inputs": dict(processor(**given, return_tensors="pt"))}

    def _unless_set(self, **defaults: Any) -> dict[str, Any]:
        return {key: value for key, value in defaults.items() if key not in self.processor_kwargs}


def _in_threads(decode: Callable[[bytes], Any], cells: Sequence[Row], threads: int) -> list[Any]:
    if threads == 1:
        return [_decoded(decode, cell) for cell in cells]
    largest_first = sorted(range(len(cells)), key=lambda place: -len(cells[place]["bytes"]))  # so all end together
    with ThreadPoolExecutor(threads) as pool:
        results = pool.map(lambda place: _decoded(decode, cells[place]), largest_first)
        found = dict(zip(largest_first, results, strict=True))
    return [found[place] for place in range(len(cells))]


def _decoded(decode: Callable[[bytes], Any], cell: Row) -> Any:
    try:
        return decode(cell["bytes"])
    except (av.FFmpegError, wave.Error, OSError, EOFError, ValueError, IndexError) as error:
        raise ReelsetError(f"Cannot decode {cell['path']}: {error}. Run `reelset verify` on the dataset.") from error
