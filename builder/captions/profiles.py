"""The models, prompts and settings that each profile starts from."""

from functools import cache
from pathlib import Path
from typing import Any

lazy import torch

from reelset.builder.captions.spec import Spec, Task

Table = dict[Task, dict[str, Any]]

SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
QWEN_VL = "Qwen/Qwen3-VL-2B-Instruct"
AUDIO_FLAMINGO = "nvidia/audio-flamingo-3-hf"
DEEPSEEK_VL2 = "deepseek-ai/deepseek-vl2-tiny"
_WHISPER = "openai/whisper"

# The Hub files these under "other", and their terms are in a separate document.
LICENSES = {AUDIO_FLAMINGO: "NVIDIA OneWay Noncommercial License", DEEPSEEK_VL2: "DeepSeek Model License"}

_BVD_FRAME = "Provide a very coarse brief single line of caption for the image."
_BVD_VIDEO = "Describe the video in 20 words or less."
_BVD_AUDIO = "Describe the audio sounds in 10 words or less."

# For any model that is given no prompt of its own.
PROMPTS: dict[Task, str] = {
    "image": "Describe the image in one sentence of 20 words or less.",
    "video": "Describe the video in one sentence of 20 words or less.",
    "audio": "Describe the sounds in 10 words or less. Do not quote spoken words.",
    "fusion": "Merge what is seen and what is heard into one short sentence. Keep both, and add nothing.",
}

_CPU: Table = {
    "image": {"model": SMOLVLM, "prompt": _BVD_FRAME, "image_size": 1024},
    "video": {"model": SMOLVLM, "prompt": _BVD_FRAME.replace("image", "video"), "frames": 3, "image_size": 640},
    "audio": {"model": f"{_WHISPER}-base"},
    "transcript": {"model": f"{_WHISPER}-base"},
    "fusion": {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"},
}

_PAPERS: dict[str, Table] = {
    "avt": {
        "image": {"model": "Salesforce/blip-image-captioning-large", "beams": 2, "min_tokens": 10, "max_tokens": 20}
    },
    "bvd": {
        "image": {"model": DEEPSEEK_VL2, "prompt": _BVD_FRAME, "temperature": 0.5, "max_tokens": 20},
        "video": {
            "model": QWEN_VL,
            "prompt": _BVD_VIDEO,
            "frames": 32,
            "image_size": 640,
            "temperature": 0.7,
            "top_p": 0.95,
        },
        "audio": {"model": AUDIO_FLAMINGO, "prompt": _BVD_AUDIO},
    },
}

SMALLEST_GPU_GIB = 7


def _gpu(gib: float) -> Table:
    """Apache-2.0 models whose 16-bit weights leave a quarter or more of the GPU's memory for batches."""
    size = "8B" if gib >= 22 else "4B" if gib >= 14 else "2B"
    return {
        "image": {"model": f"Qwen/Qwen3-VL-{size}-Instruct", "image_size": 1024},
        "video": {"model": QWEN_VL, "frames": 16, "image_size": 640},
        "audio": {"model": "Qwen/Qwen2-Audio-7B-Instruct" if gib >= 22 else f"{_WHISPER}-small"},
        "transcript": {"model": f"{_WHISPER}-small"},
        "fusion": {"model": "Qwen/Qwen3-4B-Instruct-2507" if gib >= 14 else "Qwen/Qwen2.5-1.5B-Instruct"},
    }


def has_gpu_driver() -> bool:
    return any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))


@cache
def gpu_gib() -> float:
    """The memory of this machine's smallest GPU, so that all ranks choose alike. Without a driver, torch stays out."""
    if not has_gpu_driver():
        return 0
    devices = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    return min((torch.cuda.get_device_properties(each).total_memory / 2**30 for each in devices), default=0)


def starting_point(profile: str, task: Task, served: bool = False, gib: float | None = None) -> Spec:
    """A profile's captioner for a task. Where a paper has none, it is that of the default profile."""
    if paper := _PAPERS.get(profile, {}).get(task):
        return Spec(task=task, profile=profile, clean=False, **paper)
    gib = gpu_gib() if gib is None else gib
    if profile not in ("cpu", "gpu"):
        profile = "gpu" if served or gib >= SMALLEST_GPU_GIB else "cpu"
    row = (_CPU if profile == "cpu" else _gpu(gib))[task]
    prompt = None if row["model"].startswith(_WHISPER) else PROMPTS[task]
    return Spec(task=task, profile=profile, **{"prompt": prompt} | row)


def is_paper(profile: str, task: Task) -> bool:
    return task in _PAPERS.get(profile, {})
