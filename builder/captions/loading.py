"""Loading a model with transformers onto this rank's device."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from reelset.builder.captions import cpu
from reelset.builder.captions.settings import Precision
from reelset.builder.captions.spec import Spec
from reelset.builder.captions.weights import fetch
from reelset.builder.runner.launch import cores, local_rank
from reelset.loaders.errors import ReelsetError

_CLASSES = [
    (transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING, transformers.AutoModelForMultimodalLM),
    (transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING, transformers.AutoModelForSpeechSeq2Seq),
    (transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, transformers.AutoModelForSeq2SeqLM),
    (transformers.MODEL_FOR_CAUSAL_LM_MAPPING, transformers.AutoModelForCausalLM),
]
_LOAD_ERRORS = (OSError, ValueError, ImportError, KeyError)


@dataclass
class Loaded:
    model: Any
    processor: Any


def device() -> Any:
    if torch.cuda.is_available():
        return torch.device("cuda", local_rank() % torch.cuda.device_count())
    return torch.device("cpu")


def auto_dtype() -> Any:
    if device().type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if cpu.has_bfloat16() else torch.float32


@contextmanager
def quiet() -> Iterator[None]:
    """transformers repeats advice about `generate` for every batch, and none of it is for our users."""
    level, bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(level)
        if bars:
            transformers.logging.enable_progress_bar()


@contextmanager
def within_memory(name: str = "The model") -> Iterator[None]:
    """Turns a full GPU into a message. Outside torch's allocator, as when CUDA starts, that is an AcceleratorError."""
    try:
        yield
    except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
        if isinstance(error, torch.AcceleratorError) and "out of memory" not in str(error):
            raise
        raise ReelsetError(
            f"{name} does not fit in the GPU's free memory. Choose a smaller model, or see with `nvidia-smi` what "
            "else uses the GPU."
        ) from None


@quiet()
def inspect(spec: Spec) -> tuple[Any, Any]:
    """The class that loads a model and its processor, once it is clear that the model can do the task."""
    folder = fetch(spec.model)
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=spec.trust_remote_code)
        processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=spec.trust_remote_code)
    except _LOAD_ERRORS as error:
        raise _unloadable(spec, error) from None
    remote = getattr(config, "auto_map", {}) if spec.trust_remote_code else {}
    classes = [auto for mapping, auto in _CLASSES if type(config) in mapping or auto.__name__ in remote]
    if not classes and "AutoModelForImageTextToText" in remote:
        classes = [transformers.AutoModelForImageTextToText]
    if not classes:
        raise ReelsetError(f"{spec.model} is a {config.model_type} model, which does not write text.")
    sees, chats = hasattr(processor, "image_processor"), bool(getattr(processor, "chat_template", None))
    can, needs = {
        "image": (sees, "take pictures"),
        "video": (sees and chats, "take clips"),
        "audio": (hasattr(processor, "feature_extractor") and (chats or config.model_type == "whisper"), "take sound"),
        "transcript": (config.model_type == "whisper", "belong to the Whisper family"),
        "fusion": (chats, "have a chat template"),
    }[spec.task]
    if not can:
        raise ReelsetError(
            f"{spec.model} does not {needs}. Choose another model, or the configs that it suits with --configs."
        )
    if spec.prompt and not chats:
        raise ReelsetError(f"{spec.model} has no chat template, so it cannot be given a prompt. Choose a chat model.")
    return classes[0], processor


class Shelf:
    """Holds one model at a time, so that configs with the same model load it once."""

    def __init__(self) -> None:
        self._held: dict[str, Loaded] = {}

    def load(self, spec: Spec, precision: Precision) -> Loaded:
        if spec.model not in self._held:
            self.clear()
            self._held[spec.model] = _load(spec, precision)
        return self._held[spec.model]

    def clear(self) -> None:
        if self._held:
            self._held.clear()
            gc.collect()
            torch.cuda.empty_cache()


def _load(spec: Spec, precision: Precision) -> Loaded:
    auto, processor = inspect(spec)
    where = device()
    torch.set_num_threads(cores())
    try:
        with within_memory(spec.model):
            if where.type == "cuda":
                torch.cuda.set_device(where)
            model, report = auto.from_pretrained(
                fetch(spec.model),
                dtype=auto_dtype() if precision == "auto" else getattr(torch, precision),
                device_map=where,
                trust_remote_code=spec.trust_remote_code,
                output_loading_info=True,
            )
    except (*_LOAD_ERRORS, RuntimeError, SafetensorError) as error:
        raise _unloadable(spec, error) from None
    if missing := sorted(report["missing_keys"]):  # transformers fills them with random numbers
        raise ReelsetError(f"The weights of {spec.model} are incomplete: {missing[0]} is missing.")
    if where.type == "cpu" and precision == "auto":
        cpu.tune(model)
    return Loaded(model, processor)


def _unloadable(spec: Spec, error: Exception) -> ReelsetError:
    if "trust_remote_code" in str(error):
        return ReelsetError(
            f"{spec.model} brings code of its own. If you trust its authors, allow that with --trust-remote-code "
            "(in a recipe, the key trust_remote_code beside the model)."
        )
    return ReelsetError(f"Cannot load {spec.model}: {error}")
