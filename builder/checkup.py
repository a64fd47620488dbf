"""What this machine lacks, and how to get it."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from reelset.builder.captions.profiles import SMALLEST_GPU_GIB, gpu_gib, has_gpu_driver
from reelset.builder.extras import EXTRAS, is_installed, remedy
from reelset.builder.runner.launch import cores

GET_FFMPEG = (
    "Install FFmpeg's shared libraries: `apt install ffmpeg`, `brew install ffmpeg` or "
    "`conda install -c conda-forge ffmpeg`. Building and captioning work without them."
)
_GET_CODECS = (
    "Install PyAV's wheel, which has every codec (`pip install --force-reinstall --only-binary av av`), and "
    "opencv-python-headless rather than opencv-python."
)
_GET_GPU = (
    "Install a build of PyTorch that suits the card and its driver (https://pytorch.org/get-started), and check "
    "CUDA_VISIBLE_DEVICES. With that set to nothing, models run on the CPU."
)


@dataclass
class Finding:
    subject: str
    ok: bool
    detail: str
    remedy: str | None = None
    optional: bool = False


def doctor() -> list[Finding]:
    """Try each part of reelset in a process of its own, since a broken native library may crash it."""
    machine = Finding("machine", True, f"{cores()} cores, {shutil.disk_usage('.').free / 1e9:,.0f} GB free here")
    with ThreadPoolExecutor(cores()) as pool:
        tries = [
            pool.submit(_try, "building", try_codecs, _GET_CODECS),
            pool.submit(_try, "captioning", try_torch, "Install reelset again in a new virtual environment."),
            pool.submit(_try, "loading sound and video", try_torchcodec, GET_FFMPEG),
        ]
        if has_gpu_driver():
            tries.append(pool.submit(_try, "the GPU", try_gpu, _GET_GPU, optional=True))
        return [machine, *(each.result() for each in tries), *map(_extra, EXTRAS)]


def _extra(name: str) -> Finding:
    ok = is_installed(name)
    return Finding(f"the {name} extra", ok, ", ".join(EXTRAS[name].values()), None if ok else remedy(name), True)


def _try(subject: str, probe: Callable[[], str], cure: str, optional: bool = False) -> Finding:
    code = f"from {__name__} import {probe.__name__} as probe; print(probe())"
    result = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    if result.returncode == 0:
        return Finding(subject, True, result.stdout.strip(), None, optional)
    errors = [line for line in result.stderr.splitlines() if "Error" in line and not line.startswith(" ")]
    detail = errors[-1] if errors else f"it ended with status {result.returncode}"
    return Finding(subject, False, detail[:200], cure, optional)


def try_codecs() -> str:
    import av
    import cv2

    for name in ("libx264", "libx265", "libvpx-vp9", "libsvtav1", "aac", "flac", "libopus"):
        av.Codec(name, "w")
    return f"PyAV {av.__version__} with its own FFmpeg {av.ffmpeg_version_info}, OpenCV {cv2.__version__}"


def try_torch() -> str:
    import torch
    import torchvision
    import transformers

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU, with small models"
    return f"transformers {transformers.__version__} and torchvision {torchvision.__version__} on {device}"


def try_gpu() -> str:
    """torch lists a card even if it has no kernels for it, so this runs one."""
    import torch

    square = torch.ones(8, 8, device="cuda")
    (square @ square).sum().item()
    profile = "gpu" if gpu_gib() >= SMALLEST_GPU_GIB else "cpu"
    return f"{gpu_gib():.0f} GiB, so captions take the {profile} profile by default"


def try_torchcodec() -> str:
    import numpy as np
    import torchcodec
    from torchcodec.decoders import AudioDecoder

    from reelset.builder.media.encode import wav

    AudioDecoder(wav(np.zeros(800, np.int16), 8000).data).get_all_samples()
    return f"torchcodec {torchcodec.__version__}"
