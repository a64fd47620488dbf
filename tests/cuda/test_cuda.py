"""Everything that runs a model, on a CUDA GPU. The models are tiny, and need no download."""

import gc
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import torch
import transformers

from reelset.analysis.training.starting import write_tiny
from reelset.builder import caption, score
from reelset.builder.captions import media
from reelset.builder.checkup import try_gpu, try_torch
from reelset.builder.scoring.encoders import image_encoder
from reelset.loaders import dataloader
from reelset.loaders.errors import ReelsetError
from support.captions import PHOTOS, column, dataset_of, melody, pan_over, photo
from support.lessons import build_lessons
from support.tiny_models import SMALL, save

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

CAPTIONERS = [
    ("qwen3_vl", "frame"),
    ("qwen3_vl", "video"),
    ("blip", "frame"),
    ("blip2", "frame"),
    ("qwen2_audio", "audio"),
    ("audio_flamingo3", "audio"),
]


@contextmanager
def on_the_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        yield


@contextmanager
def spare_memory(amount):
    """This process's allocator then runs out for real."""
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + amount) / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.fixture
def exact(monkeypatch):
    """cuDNN rounds the inputs of float32 convolutions, which is enough to change a random model's choice."""
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    return build_lessons(tmp_path_factory.mktemp("lessons"), 20)


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    """`captions(MODEL, CONFIG, *SETTINGS)` gives the texts of eight different rows."""
    tiny = cache(lambda name: str(save(name, tmp_path_factory.mktemp("model") / name)))
    rows = {
        "frame": [{"image": photo(name)} for name in PHOTOS],
        "video": [{"video": pan_over(name)} for name in PHOTOS],
        "audio": [{"audio": melody(count)} for count in range(2, 10)],
    }

    def run(model, config, *settings):
        folder = dataset_of(tmp_path_factory.mktemp("captions") / "set", **{config: rows[config]})
        raw = [f"caption.{config}.clean=false", f"caption.{config}.max_tokens=12"]
        (summary,) = caption(folder, model=tiny(model), settings=[*raw, *settings]).columns
        assert summary.filled == 8, summary.failures
        return column(folder, config)

    return run


@pytest.mark.usefixtures("exact")
@pytest.mark.parametrize(("model", "config"), CAPTIONERS)
def test_float32_captions_are_those_of_the_cpu(captions, model, config):
    with on_the_cpu():
        expected = captions(model, config, "caption.precision=float32")
    assert captions(model, config, "caption.precision=float32") == expected


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize(("model", "config"), CAPTIONERS)
def test_captioners_run_in_the_cards_16_bits(captions, monkeypatch, model, config, dtype):
    if dtype == torch.float16:
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    elif not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs a card with bfloat16")
    seen = set()

    def note(module, _):
        if isinstance(module, torch.nn.Embedding):
            seen.add((module.weight.device.type, module.weight.dtype))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        captions(model, config)
    assert seen == {("cuda", dtype)}


@pytest.mark.usefixtures("exact")
def test_sampled_text_does_not_depend_on_the_batch(captions):
    job = "qwen3_vl", "frame", "caption.precision=float32", "caption.frame.temperature=1.5"
    assert captions(*job) == captions(*job, "caption.batch_size=3") != captions(*job[:-1])


@pytest.mark.usefixtures("exact")
def test_batches_shrink_until_they_fit(captions):
    job = "qwen3_vl", "video", "caption.precision=float32"
    expected = captions(*job)
    failures = torch.cuda.memory_stats()["num_ooms"]
    with spare_memory(100e6):  # the pixels of the eight clips alone take more
        assert captions(*job) == expected
    assert torch.cuda.memory_stats()["num_ooms"] > failures


def test_a_model_that_does_not_fit_is_refused(tmp_path):
    model = transformers.AutoModelForImageTextToText.from_pretrained(save("qwen3_vl", tmp_path / "large"))
    model.resize_token_embeddings(2_000_000, mean_resizing=False)
    model.save_pretrained(tmp_path / "large")
    folder = dataset_of(tmp_path / "set", frame=[{"image": photo("coffee")}])
    with spare_memory(50e6), pytest.raises(ReelsetError, match="does not fit in the GPU's free memory"):
        caption(folder, model=str(tmp_path / "large"))


@pytest.mark.parametrize(("kind", "config", "name"), [("image", "video", "picture"), ("audio", "audio", "sound")])
def test_scores_are_those_of_the_cpu(lessons, tmp_path, kind, config, name):
    write_tiny(model := tmp_path / "model", kind, column(lessons, config).values())
    torch.manual_seed(0)
    transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(model)).save_pretrained(model)
    folder = shutil.copytree(lessons, tmp_path / "set")
    score(folder, f"{name}-text", model=str(model), configs=[config], column="gpu")
    with on_the_cpu():
        score(folder, f"{name}-text", model=str(model), configs=[config], column="cpu")
    expected = column(folder, config, "cpu")
    assert np.std(list(expected.values())) > 0.01
    assert column(folder, config, "gpu") == pytest.approx(expected, abs=1e-3)


def test_embeddings_are_those_of_the_cpu(tmp_path):
    transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)).save_pretrained(tmp_path)
    transformers.BitImageProcessor().save_pretrained(tmp_path)
    images = [media.still(photo(name), None) for name in PHOTOS]
    with on_the_cpu():
        expected = image_encoder(str(tmp_path))(images)
    assert image_encoder(str(tmp_path))(images) == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(("config", "precision"), [("frame", "no"), ("audio", "bf16"), ("video", "bf16")])
def test_training_learns(lessons, tmp_path, config, precision):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=1", f"--mixed_precision={precision}"]
    job = f"--config={config}", "--seeds=1", "--batch-size=32", "--samples=4800", "--workers=2", "--json"
    command = [*launch, "-m", "reelset.cli", "evaluate", "train", lessons, "-o", tmp_path, *job]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    scores = json.loads(ended.stdout)["runs"][0]["scores"]["trained"]["held-out videos"]
    assert scores["values"]["text to media recall@1"] >= 5 * scores["chance"]["text to media recall@1"]


@pytest.mark.parametrize("config", ["frame", "audio", "video"])
def test_the_dataloader_hands_over_the_same_batches(lessons, config):
    plain = dataloader(lessons, config, size=32, num_workers=2)
    pinned = dataloader(lessons, config, size=32, num_workers=2, pin_memory=True, device="cuda")
    medium = "image" if config == "frame" else config
    for expected, batch in zip(plain, pinned, strict=True):
        assert batch["text"] == expected["text"]
        assert batch[medium].is_cuda and torch.equal(batch[medium].cpu(), expected[medium])


def test_the_doctor_names_the_card():
    assert torch.cuda.get_device_name() in try_torch()
    assert try_gpu().startswith(f"{torch.cuda.mem_get_info()[1] / 2**30:.0f} GiB")
