"""SigLIP and CLAP run with their real weights. Arithmetic is checked on the real classes with tiny random ones."""

import io
import shutil
import subprocess
from itertools import product

import cv2
import numpy as np
import pytest
import scipy.signal
import skimage.data
import tokenizers
import torch
import transformers as tf
from datasets import load_dataset
from PIL import Image

from reelset.builder import build, score
from reelset.builder.captions import media
from reelset.builder.folder import Folder
from reelset.builder.media.encode import wav
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.builder.scoring.events import EVENTS
from reelset.loaders.manifest import Annotator
from support.curated import files, manifest
from support.footage import shoot
from support.rows import rows
from support.s3 import running_s3

TEXTS = {"astronaut": "An astronaut in an orange suit", "chelsea": "A tabby cat", "coffee": "A cup of coffee"}
TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def write(path, config, column, text_of, model="test/writer"):
    folder = Folder(path)
    values = {row["id"]: text for row in rows(path, config) if (text := text_of(row["source"][:-4]))}
    for shard in folder.manifest().shards_of(config):
        leave_note(folder, shard.path, Note(column=column, annotator=Annotator(model=model), values=values))
    with folder.rank() as rank:
        pack(folder, rank)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed, name in enumerate(TEXTS):
        image = cv2.resize(getattr(skimage.data, name)(), (224, 224), interpolation=cv2.INTER_AREA)
        shoot(
            folder / "in" / f"{name}.mp4", seed, 2 + 9 * (not seed), scene=lambda *_, i=image: i, size=(224, 224), fps=5
        )
    settings = {"extract.video.min_motion": 0, "extract.pairs.keep_one_in": 20}
    build(folder / "in", folder / "out", captions=False, settings=settings, curation=False)
    for config in manifest(folder / "out")["configs"]:
        write(folder / "out", config, "text", TEXTS.get)
    return folder / "out"


@pytest.fixture
def own(photos, tmp_path):
    return shutil.copytree(photos, tmp_path / "dataset")


def tokenizer():
    words = ["<s>", "<pad>", "?", *sorted({word for text in TEXTS.values() for word in text.split()})]
    plain = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    plain.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return tf.PreTrainedTokenizerFast(tokenizer_object=plain, pad_token="<pad>")


def saved(folder, model, processor):
    model.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def tiny_clap(folder):
    torch.manual_seed(0)
    audio = {"hidden_size": 64, "patch_embeds_hidden_size": 8, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = tf.ClapConfig(text_config=TINY | {"vocab_size": 20}, audio_config=audio, projection_dim=8)
    processor = tf.ClapProcessor(tf.ClapFeatureExtractor(truncation="rand_trunc"), tokenizer())
    return saved(folder, tf.ClapModel(config), processor)


def tiny_clip(folder):
    torch.manual_seed(0)
    text = TINY | {"vocab_size": 20, "eos_token_id": 2, "bos_token_id": 0}
    config = tf.CLIPConfig(text_config=text, vision_config=TINY, projection_dim=8)
    return saved(folder, tf.CLIPModel(config), tf.CLIPProcessor(tf.CLIPImageProcessor(), tokenizer()))


def picture(row):
    return Image.open(io.BytesIO(row["image"]["bytes"]))


def test_siglip_tells_true_captions_from_shuffled_ones(own, reelset):
    assert "3 of 3 rows have `picture_text_score`" in reelset("score", own, "--configs", "frame")
    true = list(load_dataset(str(own), "frame", split="train")["picture_text_score"])
    before = files(own)
    reelset("score", own)
    assert files(own) == before and "apache-2.0" in before["README.md"].decode()
    write(own, "frame", "text", dict(zip(TEXTS, np.roll([*TEXTS.values()], 1).tolist(), strict=True)).get, "test/other")
    reelset("score", own)
    assert min(true) > max(row["picture_text_score"] for row in rows(own, "frame")) + 0.03


def test_clap_tells_true_captions_from_shuffled_ones(reelset, tmp_path):
    times = np.arange(48_000) / 16_000
    sounds = {
        "An electronic beep": np.sin(2000 * np.pi * times) * (times % 0.5 < 0.3),
        "Static noise is hissing": np.random.default_rng(0).uniform(-1, 1, len(times)),
    }
    (folder := tmp_path / "in").mkdir()
    for text, samples in sounds.items():
        (folder / f"{text}.wav").write_bytes(wav((samples * 10_000).astype(np.int16), 16_000).data)
    build(folder, out := tmp_path / "out", captions=False, configs=["audio"])
    scores = []
    for model, texts in {"test/true": list(sounds), "test/shuffled": list(sounds)[::-1]}.items():
        write(out, "audio", "text", dict(zip(sounds, texts, strict=True)).get, model)
        reelset("score", out, "sound-text")
        scores.append([row["sound_text_score"] for row in rows(out, "audio")])
    assert len(scores[0]) == 2 and min(scores[0]) > max(scores[1]) + 0.1


def test_clap_scores_sounds_of_any_length(own, reelset, tmp_path):
    model, processor = tiny_clap(tmp_path / "clap")

    def expected(row):
        samples = media.sound(row.get("audio", row.get("video"))["bytes"], 48_000)
        windows = np.array_split(samples, 1 + (len(samples) > 480_000))
        inputs = processor.feature_extractor(windows, sampling_rate=48_000, return_tensors="pt")
        output = model(**inputs, **processor.tokenizer([row["text"]], return_tensors="pt"))
        return pytest.approx(
            torch.cosine_similarity(output.audio_embeds.mean(0), output.text_embeds[0], 0).item(), abs=1e-4
        )

    reelset("score", own, "sound-text", "--model", tmp_path / "clap")
    assert [row["sound_text_score"] for row in rows(own, "audio")] == list(map(expected, rows(own, "audio"))) != []
    assert str(tmp_path) not in str(manifest(own))
    assert "cannot score picture-text" in reelset("score", own, "--model", tmp_path / "clap", ok=False)
    command = ["score", own, "sound-text", "--model", tmp_path / "clap", "--configs", "video"]
    assert "has no `sound_text`" in reelset(*command, ok=False)
    write(own, "video", "sound_text", TEXTS.get)  # the same as `text`
    reelset(*command)
    assert [row["sound_text_score"] for row in rows(own, "video")] == list(map(expected, rows(own, "video"))) != []


def test_a_row_without_text_has_no_agreement(own, reelset, tmp_path):
    model, processor = tiny_clip(tmp_path / "clip")
    write(own, "frame", "text", {"astronaut": "A cat", "chelsea": "An orange cup of coffee"}.get, "test/other")
    assert "1 hold null: no `text`" in reelset("score", own, "--model", tmp_path / "clip", "--configs", "frame")
    *scored, unscored = rows(own, "frame")
    for row in scored:
        output = model(**processor(text=[row["text"]], images=picture(row), return_tensors="pt"))
        assert row["picture_text_score"] == pytest.approx((output.image_embeds @ output.text_embeds.T).item(), abs=1e-4)
    assert len(scored) == 2 and unscored["picture_text_score"] is None


def test_a_sound_belongs_to_its_own_picture_without_any_caption(reelset, tmp_path):
    subprocess.run(["espeak-ng", "-w", tmp_path / "astronaut.wav", "Good evening, and welcome aboard."], check=True)
    rumble = scipy.signal.lfilter([0.1], [1, -0.98], np.random.default_rng(0).normal(0, 10_000, 48_000))
    (tmp_path / "rocket.wav").write_bytes(wav(rumble.astype(np.int16), 16_000).data)
    (tmp_path / "in").mkdir()
    pictures = {"astronaut": skimage.data.astronaut()[20:220, 125:325], "rocket": skimage.data.rocket()}  # a face
    for seen, heard in product(pictures, repeat=2):
        Image.fromarray(pictures[seen]).resize((224, 224)).save(tmp_path / "seen.png")
        command = f"ffmpeg -v error -loop 1 -r 5 -i seen.png -i {heard}.wav -t 2 -pix_fmt yuv420p"
        subprocess.run([*command.split(), f"in/{seen} {heard}.mp4"], cwd=tmp_path, check=True)
    settings = {"extract.video.min_motion": 0}
    build(tmp_path / "in", out := tmp_path / "out", captions=False, settings=settings, curation=False)
    reelset("score", out, "sound-picture")
    for config in ("video", "audio-image-text"):
        found = {row["source"][:-4]: row["sound_picture_score"] for row in rows(out, config)}
        assert found["astronaut astronaut"] > found["astronaut rocket"]
        assert found["rocket rocket"] > found["rocket astronaut"]
    before = files(out)
    reelset("score", out)
    assert files(out) == before


def test_sound_and_picture_are_compared_by_the_models_own_probabilities(own, reelset, tmp_path):
    (ear, of_sound), (eye, of_picture) = tiny_clap(tmp_path / "clap"), tiny_clip(tmp_path / "clip")
    command = ["score", own, "sound-picture", "--configs", "audio-image-text", "--model"]
    assert "one CLAP model and one" in reelset(*command, f"{tmp_path}/clip + {tmp_path}/clip", ok=False)
    reelset(*command, f"{tmp_path}/clip + {tmp_path}/clap")
    assert str(tmp_path) not in str(manifest(own))
    sounds = of_sound.tokenizer([f"The sound of {event}." for event in EVENTS], padding=True, return_tensors="pt")
    for row in rows(own, "audio-image-text"):
        samples = media.sound(row["audio"]["bytes"], 48_000)
        heard = ear(**of_sound.feature_extractor(samples, sampling_rate=48_000, return_tensors="pt"), **sounds)
        seen = eye(**of_picture(text=EVENTS, images=picture(row), padding=True, return_tensors="pt"))
        overlap = (heard.logits_per_audio.softmax(1) * seen.logits_per_image.softmax(1)).sqrt().sum()
        assert row["sound_picture_score"] == pytest.approx(overlap.item(), abs=1e-4)


def test_any_image_classifier_is_a_score_to_filter_on(own, reelset, tmp_path):
    torch.manual_seed(0)
    config = tf.ViTConfig(**TINY, id2label={0: "normal", 1: "NSFW"}, initializer_range=0.5)
    model, processor = saved(tmp_path / "vit", tf.ViTForImageClassification(config), tf.ViTImageProcessor())
    command = ["score", own, "classifier", "--model", tmp_path / "vit"]
    assert "normal; nsfw" in reelset(*command, ok=False)
    assert "Did you mean 'nsfw'" in reelset(*command, "--label", "nswf", ok=False)
    assert "is taken" in reelset(*command, "--label", "nsfw", "--column", "width", ok=False)
    reelset(*command, "--label", "nsfw", "--column", "unsafe")
    frames = rows(own, "frame")
    expected = [model(**processor(picture(row), return_tensors="pt")).logits.softmax(1)[0, 1].item() for row in frames]
    assert [row["unsafe"] for row in frames] == pytest.approx(expected, abs=1e-4)
    assert all(0 <= row["unsafe"] <= 1 for row in rows(own, "video"))
    reelset("subset", own, "-o", tmp_path / "safe", "--where", f"unsafe < {np.mean(sorted(expected)[1:])}")
    assert len(rows(tmp_path / "safe", "frame")) == 2
    reelset("verify", own)


def test_a_dataset_in_a_store_is_scored_as_a_local_one(own, reelset, tmp_path, monkeypatch):
    config = tf.ViTConfig(**TINY, id2label={0: "normal", 1: "nsfw"}, initializer_range=0.5)
    saved(model := tmp_path / "vit", tf.ViTForImageClassification(config), tf.ViTImageProcessor())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.rmtree(own / ".reelset")
    with running_s3(monkeypatch, "bucket") as store:
        store.put(str(own), "bucket/set", recursive=True)
        reelset("score", "s3://bucket/set", "--model", model, "--label", "nsfw", "--configs", "frame")
        store.get("bucket/set", str(tmp_path / "back"), recursive=True)
    score(own, model=str(model), labels="nsfw", configs=["frame"])
    assert rows(tmp_path / "back", "frame") == rows(own, "frame") and rows(own, "frame")[0]["classifier_score"] > 0
    reelset("verify", tmp_path / "back")
