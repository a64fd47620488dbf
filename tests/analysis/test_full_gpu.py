"""What the commands say of a GPU that is full or of no use. tests/cuda fills a real one."""

import pytest
import torch

from reelset.analysis.evaluation.encoder import Encoder
from reelset.builder import checkup
from reelset.builder.captions.loading import within_memory
from support.tiny_models import save


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), torch.AcceleratorError("CUDA error: out of memory")])
def test_evaluation_says_that_the_model_does_not_fit(reelset, lessons, clip, tmp_path, monkeypatch, error):
    def move(*_):
        raise error

    monkeypatch.setattr(Encoder, "to", move)
    captioner = save("blip", tmp_path / "blip")
    for command in [
        ("score", clip, f"{lessons},config=frame"),
        ("frechet", lessons, lessons, "--model", clip),
        ("captioners", lessons, "--scorer", clip, "--rows", 2, f"{captioner},clean=false,max_tokens=4"),
        ("train", lessons, "-o", tmp_path / "study"),
    ]:
        assert "does not fit in the GPU's free memory" in reelset("evaluate", *command, ok=False)


def test_other_faults_of_the_gpu_keep_their_message():
    with pytest.raises(torch.AcceleratorError, match="illegal"), within_memory():
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")


def test_the_doctor_tells_of_a_card_that_torch_cannot_use(monkeypatch):
    monkeypatch.setattr(checkup, "has_gpu_driver", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    [gpu] = (each for each in checkup.doctor() if each.subject == "the GPU")
    assert not gpu.ok and gpu.optional and "Error" in gpu.detail and "build of PyTorch" in gpu.remedy
