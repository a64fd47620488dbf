"""Models that turn pictures, sounds and texts into vectors or class scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError

from reelset.builder.captions.loading import device, quiet
from reelset.builder.captions.weights import fetch
from reelset.builder.runner.launch import cores
from reelset.loaders.errors import ReelsetError, nearest

_TOKENS = 77


@quiet()
def _load(name: str, auto: Any, processor: Any) -> tuple[Any, Any]:
    folder = fetch(name)
    torch.set_num_threads(cores())
    try:
        model, report = auto.from_pretrained(
            folder, dtype=torch.float32, device_map=device(), trust_remote_code=False, output_loading_info=True
        )
        loaded = model.eval(), processor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError, KeyError, RuntimeError, SafetensorError) as error:
        raise ReelsetError(f"Cannot load {name}: {str(error).strip().splitlines()[0]}") from None
    if missing := sorted(report["missing_keys"]):  # transformers fills them with random numbers
        raise ReelsetError(f"{name} is not trained for this job: it has no weights for {missing[0]}.")
    return loaded


@torch.inference_mode()
def _run(model: Any, method: Any, inputs: Any, output: str = "pooler_output") -> np.ndarray:
    return getattr(method(**inputs.to(model.device)), output).flatten(1).cpu().numpy()


def image_encoder(name: str) -> Callable[[list[Any]], np.ndarray]:
    model, processor = _load(name, transformers.AutoModel, transformers.AutoImageProcessor)
    method = getattr(model, "get_image_features", model)
    return lambda images: _run(model, method, processor(images=images, return_tensors="pt"))


class DualEncoder:
    """A model of CLIP's kind: one space for texts and for pictures, or with CLAP for texts and for sounds."""

    def __init__(self, name: str) -> None:
        self._model, self._processor = _load(name, transformers.AutoModel, transformers.AutoProcessor)
        self.hears = self._model.config.model_type == "clap"
        if not hasattr(self._model, "get_text_features"):
            raise ReelsetError(f"{name} cannot compare media with text. Choose a CLIP, SigLIP or CLAP model.")

    @property
    def window(self) -> tuple[int, int]:
        """The sample rate, and the most samples that the model hears at once."""
        return self._processor.feature_extractor.sampling_rate, self._processor.feature_extractor.nb_max_samples

    def media_inputs(self, media: list[Any]) -> Any:
        if not self.hears:
            return self._processor.image_processor(images=media, return_tensors="pt")
        inputs = self._processor.feature_extractor(media, sampling_rate=self.window[0], return_tensors="pt")
        inputs["is_longer"][:] = False  # the extractor marks a random one of each batch
        return inputs

    def media(self, inputs: Any) -> np.ndarray:
        model = self._model
        return unit(_run(model, model.get_audio_features if self.hears else model.get_image_features, inputs))

    def texts(self, texts: list[str]) -> np.ndarray:
        config = self._model.config
        length = min(_TOKENS, config.text_config.max_position_embeddings)
        # SigLIP reads the last position, so it must be padded as in training.
        padding = "max_length" if config.model_type.startswith("siglip") else "longest"
        inputs = self._processor.tokenizer(
            texts, padding=padding, truncation=True, max_length=length, return_tensors="pt"
        )
        return unit(_run(self._model, self._model.get_text_features, inputs))


class Classifier:
    def __init__(self, name: str, labels: Sequence[str]) -> None:
        auto = transformers.AutoModelForImageClassification
        self._model, self._processor = _load(name, auto, transformers.AutoImageProcessor)
        names = {int(number): str(label).lower() for number, label in self._model.config.id2label.items()}
        self.regresses = len(names) == 1 and not labels
        if not (labels or self.regresses):
            raise ReelsetError(f"Say with --label which class of {name} to score: {_some(list(names.values()))}.")
        for label in labels:
            if label.lower() not in names.values():
                raise ReelsetError(f"{name} has no label {label!r}. Did you mean {nearest(label, names.values())!r}?")
        self._classes = [number for number, label in names.items() if label in map(str.lower, labels)]

    def inputs(self, images: list[Any]) -> Any:
        return self._processor(images=images, return_tensors="pt")

    def scores(self, inputs: Any) -> np.ndarray:
        """The probability of any of the labels, or the model's one output as it is."""
        logits = torch.from_numpy(_run(self._model, self._model, inputs, "logits"))
        if self.regresses:
            return logits[:, 0].numpy()
        if logits.shape[1] == 1 or self._model.config.problem_type == "multi_label_classification":
            return logits[:, self._classes].sigmoid().amax(1).numpy()
        return logits.softmax(1)[:, self._classes].sum(1).numpy()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def _some(labels: list[str]) -> str:
    return "; ".join(labels[:12]) + (f" and {len(labels) - 12:,} more" if len(labels) > 12 else "")
