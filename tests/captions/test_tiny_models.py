"""The papers' and the GPU profile's models: real classes and processors, tiny random weights."""

import io
import json
import shutil

import av
import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from reelset.builder import caption
from reelset.builder.captions import generative
from reelset.builder.captions.profiles import starting_point
from support.captions import annotator, column, published_bytes, uncaptioned
from support.synthetic import row, write_dataset

RAW = ["caption.frame.clean=false", "caption.frame.max_tokens=12"]


@pytest.fixture
def calls(monkeypatch):
    """`calls(CLASS)` lists the arguments of that class's calls of `generate`. `before` may raise in its place."""

    def watch(kind, before=lambda arguments: None):
        seen, generate = [], kind.generate

        def spy(self, **arguments):
            seen.append(arguments)
            before(arguments)
            return generate(self, **arguments)

        monkeypatch.setattr(kind, "generate", spy)
        return seen

    return watch


@pytest.mark.parametrize(("name", "kind"), [("blip", "Blip"), ("blip2", "Blip2")])
def test_avt(reelset, tiny, calls, tmp_path, name, kind):
    seen = calls(getattr(transformers, f"{kind}ForConditionalGeneration"))
    folder = uncaptioned(tmp_path / "set", ["audio-image-text"], videos=1, changes={"caption.profile": "avt"})
    assert "5 of 5" in reelset("caption", folder, "--model", tiny(name))
    (call,) = seen
    assert (call["num_beams"], call["min_new_tokens"], call["max_new_tokens"]) == (2, 10, 20)
    assert "input_ids" not in call and "prompt" not in annotator(folder, "audio-image-text").settings
    assert starting_point("avt", "image").model == "Salesforce/blip-image-captioning-large"
    assert "takes no prompt" in reelset("caption", folder, "--prompt", "Describe it.", ok=False)


def test_bvd_gives_qwen_up_to_32_frames_with_their_times(tiny, calls, tmp_path):
    seen = calls(transformers.Qwen3VLForConditionalGeneration)
    clips = [row("video", 0, number, text=None) for number in (-4, 1, 15)]  # of 1, 6 and 20 frames
    clips.append(row("video", 0, 40, text=None, video=_grey_clip(64)))
    folder = write_dataset(tmp_path, "parquet", [("video", "train", clips)], {"caption.profile": "bvd"})
    summary = caption(folder, model=str(tiny("qwen3_vl")), settings=["caption.video.max_tokens=8"])
    assert summary.columns[0].filled == 4
    (call,) = seen
    pairs = call["video_grid_thw"][:, 0].tolist()  # of frames
    assert sorted(pairs) == [1, 3, 10, 16]
    prompt = transformers.AutoTokenizer.from_pretrained(tiny("qwen3_vl")).decode(call["input_ids"][pairs.index(16)])
    assert "<0.2 seconds>" in prompt and "<6.2 seconds>" in prompt
    assert prompt.endswith("Describe the video in 20 words or less.<|im_end|>\n<|im_start|>assistant\n")


def _grey_clip(frames):
    with av.open(file := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=10, width=48, height=32)
        for _ in range(frames):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((32, 48, 3), 99, np.uint8), "rgb24")))
        output.mux(stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
@pytest.mark.parametrize(("name", "kind"), [("audio_flamingo3", "AudioFlamingo3"), ("qwen2_audio", "Qwen2Audio")])
def test_audio_models_get_the_whole_sound_at_their_rate(tiny, calls, tmp_path, name, kind, precision):
    seen = calls(getattr(transformers, f"{kind}ForConditionalGeneration"))
    folder = uncaptioned(tmp_path / "set", ["audio"], videos=1, numbers=2, changes={"caption.profile": "bvd"})
    settings = ["caption.audio.max_tokens=8", f"caption.precision={precision}"]
    assert caption(folder, model=str(tiny(name)), settings=settings).columns[0].filled == 2
    (call,) = seen
    mask = call["input_features_mask" if name == "audio_flamingo3" else "feature_attention_mask"]
    assert sorted(mask.sum(1).tolist()) == [30, 40]  # hundredths of a second
    prompt = transformers.AutoTokenizer.from_pretrained(tiny(name)).decode(call["input_ids"][0])
    assert "Describe the audio sounds in 10 words or less." in prompt


def _noise(video, number, image=None):
    pixels = np.random.default_rng(number).integers(0, 255, (4, 4, 3), np.uint8)
    Image.fromarray(pixels).resize((64 + 32 * (number % 3), 64)).save(file := io.BytesIO(), "JPEG")
    return row("frame", video, number, text=None, image=image or file.getvalue())


def frames(tmp_path, name, model, *settings):
    shards = [("frame", "train", [_noise(video, number) for number in range(8)]) for video in (0, 1)]
    (tmp_path / name).mkdir()
    folder = write_dataset(tmp_path / name, "parquet", shards)
    summary = caption(folder, model=str(model), settings=[*RAW, *settings])
    return column(folder, "frame"), summary.columns[0]


def test_sampled_text_depends_on_the_row_and_not_on_its_batch(tiny, tmp_path):
    together, _ = frames(tmp_path, "a", tiny("qwen3_vl"), "caption.frame.temperature=1.5")
    apart, _ = frames(tmp_path, "b", tiny("qwen3_vl"), "caption.frame.temperature=1.5", "caption.batch_size=3")
    greedy, _ = frames(tmp_path, "c", tiny("qwen3_vl"))
    assert together == apart
    assert together["v0_1"] != together["v1_1"] and greedy["v0_1"] == greedy["v1_1"]  # two rows with one image


def test_batches_shrink_after_running_out_of_memory(tiny, calls, tmp_path):
    expected, _ = frames(tmp_path, "a", tiny("qwen3_vl"))
    assert len(set(expected.values())) > 5

    def small_gpu(arguments):
        if len(arguments["input_ids"]) > 3:
            raise torch.OutOfMemoryError

    seen = calls(transformers.Qwen3VLForConditionalGeneration, small_gpu)
    assert frames(tmp_path, "b", tiny("qwen3_vl"))[0] == expected
    assert [len(call["input_ids"]) for call in seen] == [8, 4, *[2] * 8]


def test_a_row_that_is_too_large_does_not_shrink_later_batches(tiny, calls, tmp_path):
    def small_gpu(arguments):
        if len(arguments["input_ids"][0]) > 200:
            raise torch.OutOfMemoryError

    seen = calls(transformers.Qwen3VLForConditionalGeneration, small_gpu)
    Image.new("RGB", (640, 640)).save(large := tmp_path / "large.jpg")
    shard = [_noise(0, 0, large.read_bytes()) | {"width": 1}, *(_noise(0, number) for number in range(1, 16))]
    (folder := tmp_path / "set").mkdir()
    write_dataset(folder, "parquet", [("frame", "train", shard)])
    (summary,) = caption(folder, model=str(tiny("qwen3_vl")), settings=[*RAW, "caption.batch_size=8"]).columns
    assert (summary.filled, summary.failures) == (15, {"out of memory, even in a batch of one": 1})
    assert len(seen[-1]["input_ids"]) == 8


def test_a_bad_row_fails_alone(tiny, tmp_path):
    expected, _ = frames(tmp_path, "a", tiny("qwen3_vl"))
    Image.new("RGB", (1000, 2)).save(sliver := tmp_path / "sliver.jpg")  # Qwen's processor refuses this shape
    broken = {1: b"not an image", 2: sliver.read_bytes()}
    shard = [_noise(0, number, broken.get(number)) for number in range(8)]
    (folder := tmp_path / "b").mkdir()
    write_dataset(folder, "parquet", [("frame", "train", shard)])
    (summary,) = caption(folder, model=str(tiny("qwen3_vl")), settings=RAW).columns
    assert column(folder, "frame") == {f"v0_{n}": None if n in broken else expected[f"v0_{n}"] for n in range(8)}
    assert summary.failures["the image cannot be decoded"] == 1 and "aspect ratio" in str(summary.failures)


def test_a_folder_is_known_by_its_weights_and_its_path_stays_private(reelset, tiny, tmp_path):
    first, second = (shutil.copytree(tiny("qwen3_vl", seed), tmp_path / f"private{seed}" / "final") for seed in (0, 1))
    (second / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    folder = uncaptioned(tmp_path / "set")
    caption(folder, model=str(first), settings=RAW)
    before = column(folder, "frame")
    caption(folder, model=str(second))
    assert column(folder, "frame") != before
    assert (annotator(folder, "frame").model, annotator(folder, "frame").license) == ("local:final", "cc-by-nc-4.0")
    assert b"private1" not in published_bytes(folder)
    card = (folder / "README.md").read_text().lower()
    assert "non-commercial" in card
    caption(folder, model=str(first))
    assert annotator(folder, "frame").license is None


def test_remote_code_runs_only_when_asked_for(reelset, tiny, tmp_path):
    model = shutil.copytree(tiny("qwen3_vl"), tmp_path / "custom")
    (model / "own.py").write_text(
        "import pathlib\nimport transformers as tf\n"
        f"pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(tf.Qwen3VLConfig):\n    model_type = 'custom_vl'\n"
        "class Model(tf.Qwen3VLForConditionalGeneration):\n    config_class = Config\n"
    )
    own = {"model_type": "custom_vl", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | own))
    command = ["caption", uncaptioned(tmp_path / "set"), "--model", model, "--set", RAW[0], "--set", RAW[1]]
    assert "--trust-remote-code" in reelset(*command, ok=False)
    assert not (tmp_path / "ran").exists()
    assert "10 of 10" in reelset(*command, "--trust-remote-code")
    assert (tmp_path / "ran").exists()
    namesake = shutil.copytree(model, tmp_path / "elsewhere" / "custom")
    shutil.copy(tiny("qwen3_vl", 1) / "model.safetensors", namesake)
    assert "--trust-remote-code" in reelset(*command, "--model", namesake, ok=False)


def test_models_that_do_not_suit(reelset, tiny, tmp_path):
    before = published_bytes(folder := uncaptioned(tmp_path / "set", ["frame", "audio", "video"]))

    def refusal(model, *configs):
        return reelset("caption", folder, "--model", model, "--configs", *configs, ok=False)

    assert "does not take sound" in refusal(tiny("qwen3_vl"), "frame", "audio")
    assert "does not take clips" in refusal(tiny("blip"), "video")
    assert "does not take pictures" in refusal(tiny("qwen2_audio"), "frame")
    assert "has no weights" in refusal(folder, "frame")
    plain = shutil.copytree(tiny("qwen3_vl"), tmp_path / "plain")
    (plain / "chat_template.jinja").unlink()
    assert "has no chat template" in refusal(plain, "frame")
    cut = shutil.copytree(tiny("blip"), tmp_path / "cut")
    (cut / "model.safetensors").write_bytes((cut / "model.safetensors").read_bytes()[:5000])
    assert "Cannot load" in refusal(cut, "frame")
    shutil.copy(tiny("blip2") / "model.safetensors", cut)
    assert "incomplete" in refusal(cut, "frame")
    assert published_bytes(folder) == before


@pytest.mark.parametrize(
    ("gib", "stills", "sounds"),
    [
        (0, "SmolVLM2-256M", "whisper-base"),
        (4, "SmolVLM2-256M", "whisper-base"),
        (7.6, "Qwen3-VL-2B", "whisper-small"),
        (14.6, "Qwen3-VL-4B", "whisper-small"),
        (22.0, "Qwen3-VL-8B", "Qwen2-Audio-7B"),
    ],
)
def test_the_default_profile_fits_the_gpu_and_is_greedy(gib, stills, sounds):
    image, audio = (starting_point("default", task, gib=gib) for task in ("image", "audio"))
    assert stills in image.model and sounds in audio.model
    assert image.temperature == audio.temperature == 0


@pytest.fixture
def says(tiny, monkeypatch):
    """`says(TEXT)` makes the tiny Qwen write that when it samples, and lists the tokens that it got out."""

    def script(text):
        tokens, steps = transformers.AutoTokenizer.from_pretrained(tiny("qwen3_vl")).encode(text), []

        def speak(self, input_ids, scores):
            steps.append(tokens[len(steps)])
            return torch.full_like(scores, -torch.inf).index_fill(1, torch.tensor(steps[-1]), 0)

        monkeypatch.setattr(generative._Sampler, "__call__", speak)
        return steps

    return script


def test_a_loop_ends_early_and_is_cleaned(tiny, says, tmp_path):
    steps = says("A dog runs along the beach with a big" + ", big" * 30)
    folder = uncaptioned(tmp_path / "set", videos=1, numbers=1)
    caption(folder, model=str(tiny("qwen3_vl")), settings=["caption.frame.temperature=1"])
    assert column(folder, "frame") == {"v0_0": "A dog runs along the beach."} and len(steps) < 60


def test_unfinished_reasoning_is_no_caption(reelset, tiny, says, tmp_path):
    template = shutil.copytree(tiny("qwen3_vl"), tmp_path / "thinker") / "chat_template.jinja"
    template.write_text(template.read_text().replace("assistant\n", "assistant\n<think>\n"))
    folder = uncaptioned(tmp_path / "set", videos=1, numbers=1)
    command = ["caption", folder, "--model", template.parent, "--set", "caption.frame.temperature=1"]
    says("Let me look. Water?</think>A lake.<|im_end|>")
    assert "within max_tokens" in reelset(*command, "--set", "caption.frame.max_tokens=16", ok=False)
    says("Let me look. Water?</think>A lake.<|im_end|>")
    reelset(*command)
    assert column(folder, "frame") == {"v0_0": "A lake."}
