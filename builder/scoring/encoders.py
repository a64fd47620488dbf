"""Models that turn pictures, sounds and texts into vectors or class scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError

from reelset.builder.captions.loading import device, quiet, within_memory
from reelset.builder.captions.weights import fetch
from reelset.builder.runner.launch import cores
from reelset.loaders.errors import ReelsetError, nearest

TEXT_INPUTS = ("input_ids", "attention_mask")
_CLAP_TOKENS = 77  # as in its training, though it has positions for more


@contextmanager
def loading(name: object) -> Iterator[None]:
    try:
        with quiet():
            yield
    except (OSError, ValueError, ImportError, KeyError, RuntimeError, SafetensorError) as error:
        raise ReelsetError(f"Cannot load the model {name}: {str(error).strip().splitlines()[0]}") from None


def load(name: str, auto: Any, processor: Any) -> tuple[Any, Any]:
    """A model with all of its weights, and its processor."""
    folder = fetch(name)
    with loading(name):
        model, report = auto.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        loaded = model.eval(), processor.from_pretrained(folder, trust_remote_code=False)
    if missing := sorted(report["missing_keys"]):  # transformers fills them with random numbers
        raise ReelsetError(f"{name} is incomplete, or not trained for this job: it has no weights for {missing[0]}.")
    return loaded


@within_memory()
def _ready(name: str, auto: Any, processor: Any) -> tuple[Any, Any]:
    torch.set_num_threads(cores())
    model, processor = load(name, auto, processor)
    return model.to(device()), processor


@within_memory()
@torch.inference_mode()
def _run(model: Any, method: Any, inputs: Any, output: str = "pooler_output") -> np.ndarray:
    return getattr(method(**inputs.to(model.device)), output).flatten(1).cpu().numpy()


def image_encoder(name: str) -> Callable[[list[Any]], np.ndarray]:
    model, processor = _ready(name, transformers.AutoModel, transformers.AutoImageProcessor)
    method = getattr(model, "get_image_features", model)
    return lambda images: _run(model, method, processor(images=images, return_tensors="pt"))


class DualEncoder(torch.nn.Module):
    """A model of CLIP's kind: one space for texts and for pictures, or with CLAP for texts and for sounds."""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.model, self.processor = model, processor
        self.hears: bool = model.config.model_type == "clap"

    @property
    def sample_rate(self) -> int:
        return int(self.processor.feature_extractor.sampling_rate)

    @property
    def window(self) -> int:
        """The most samples that the model hears at once. It would crop a longer sound at random."""
        return int(self.processor.feature_extractor.nb_max_samples)

    @property
    def scale(self) -> float:
        """What the model has learnt to multiply cosines by, to make logits of them."""
        return float((self.model.logit_scale_a if self.hears else self.model.logit_scale).detach().exp())

    def media_inputs(self, items: Sequence[Any]) -> Mapping[str, torch.Tensor]:
        """Of images, or of mono samples at `sample_rate`."""
        if not self.hears:
            return self.processor.image_processor(list(items), return_tensors="pt")
        sounds = [sound[: self.window] for sound in items]
        return self.processor.feature_extractor(sounds, sampling_rate=self.sample_rate, return_tensors="pt")

    def text_inputs(self, texts: list[str]) -> Mapping[str, torch.Tensor]:
        config = self.model.config
        positions = config.text_config.max_position_embeddings
        length = min(_CLAP_TOKENS, positions - 2) if self.hears else positions
        # SigLIP reads the last position, so it must be padded as in training.
        padding = "max_length" if config.model_type.startswith("siglip") else "longest"
        return self.processor.tokenizer(texts, padding=padding, truncation=True, max_length=length, return_tensors="pt")

    def media(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        if not self.hears:
            names = self.processor.image_processor.model_input_names
            return self.model.get_image_features(**self._given(inputs, names)).pooler_output
        features = inputs["input_features"].to(self.model.device, torch.float32)
        # No sound is longer than the window, though the extractor says so of a random one in each batch.
        is_longer = features.new_zeros(len(features), 1, dtype=torch.bool)
        return self.model.get_audio_features(features, is_longer).pooler_output

    def text(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        return self.model.get_text_features(**self._given(inputs, TEXT_INPUTS)).pooler_output

    def _given(self, inputs: Mapping[str, torch.Tensor], names: Sequence[str]) -> dict[str, torch.Tensor]:
        return {name: inputs[name].to(self.model.device) for name in names if name in inputs}


def dual_encoder(name: str) -> DualEncoder:
    model, processor = _ready(name, transformers.AutoModel, transformers.AutoProcessor)
    if not hasattr(model, "get_text_features"):
        raise ReelsetError(f"{name} cannot compare media with text. Choose a CLIP, SigLIP or CLAP model.")
    return DualEncoder(model, processor)


class Classifier:
    def __init__(self, name: str, labels: Sequence[str]) -> None:
        auto = transformers.AutoModelForImageClassification
        self._model, self._processor = _ready(name, auto, transformers.AutoImageProcessor)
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


def _some(labels: list[str]) -> str:
    return "; ".join(labels[:12]) + (f" and {len(labels) - 12:,} more" if len(labels) > 12 else "")
