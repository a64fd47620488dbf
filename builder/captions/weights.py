"""Getting a model's files, and reading what they say about it. Nothing here imports torch."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import yaml
from xxhash import xxh3_64
lazy from huggingface_hub import metadata_load, snapshot_download

from reelset.builder.captions.profiles import DEEPSEEK_VL2, LICENSES
from reelset.builder.captions.settings import LOCAL, is_path
from reelset.builder.captions.spec import Spec
from reelset.loaders.errors import ReelsetError

# Many repositories hold the same weights several times over, in other formats.
_SMALL_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "*.tiktoken", "*.py", "README.md"]
_WEIGHTS = [["model.safetensors", "model-*.safetensors"], ["pytorch_model.bin", "pytorch_model-*.bin"]]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "original/*"]


def fetch(model: str) -> Path:
    """The folder of a model, downloaded unless it is local or cached."""
    for weights in _WEIGHTS:
        folder = _files(model, _SMALL_FILES + weights)
        if any(any(folder.glob(pattern)) for pattern in weights):
            return folder
    raise ReelsetError(f"The model {model} has no weights that transformers reads (model.safetensors).")


def model_type(model: str) -> str:
    try:
        return str(json.loads((_files(model, ["config.json"]) / "config.json").read_bytes())["model_type"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ReelsetError(f"{model} is not a transformers model: cannot read its config.json ({error}).") from None


def license_of(spec: Spec) -> str | None:
    """The licence on the model's card. A server's model may have no card."""
    if known := spec.license or LICENSES.get(spec.model):
        return known
    if spec.served and not re.fullmatch(r"\w[\w.-]*/[\w.-]+", spec.model):
        return None
    with suppress(ReelsetError, OSError, ValueError, yaml.YAMLError):
        card = metadata_load(_files(spec.model, ["README.md"]) / "README.md") or {}
        if name := (card.get("license") == "other" and card.get("license_name")) or card.get("license"):
            return ", ".join(name) if isinstance(name, list) else str(name)
    return None


def fingerprint(model: str) -> str:
    """Tells checkpoints apart by samples from all over their weights, wherever they lie."""
    digest = xxh3_64()
    folder = fetch(model)
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*.bin")]):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(4096, size // 1024)):
                digest.update(os.pread(file.fileno(), 4096, offset))
    return digest.hexdigest()


def _files(model: str, patterns: list[str]) -> Path:
    if model.startswith(LOCAL):
        raise ReelsetError(
            f"The model {model!r} came from a folder, and a dataset stores no paths. Name that folder with --model."
        )
    if is_path(model):
        if not (folder := Path(model).expanduser()).is_dir():
            raise ReelsetError(f"There is no model folder {model}.")
        return folder
    if model == DEEPSEEK_VL2:
        raise ReelsetError(
            f"{model} does not run in transformers. Serve it with vLLM and set caption.frame.server=URL, "
            "or choose another model with caption.frame.model=NAME."
        )
    try:
        with suppress(OSError):  # what is cached needs no network, and stays the same from run to run
            cached = Path(
                snapshot_download(
                    model, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES, local_files_only=True
                )
            )
            if any(any(cached.glob(pattern)) for pattern in patterns[-2:]):
                return cached
        return Path(snapshot_download(model, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES))
    except (OSError, ValueError) as error:
        raise ReelsetError(
            f"Cannot get the model {model}: {str(error).strip().splitlines()[0]}\n"
            "Check its name and your access (`hf auth login`). For a machine without internet, run `reelset models` "
            "on one that has it."
        ) from None
