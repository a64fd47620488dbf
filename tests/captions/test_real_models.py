"""The CPU profile's own models, on photographs and synthetic speech."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest
from datasets import load_dataset

from reelset.builder import caption
from reelset.builder.captions.profiles import SMOLVLM
from reelset.builder.captions.weights import fetch
from support.captions import annotator, column, dataset_of, melody, pan_over, photo, wav


def speech(words, voice, tmp_path):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", tmp_path / "speech.wav", words], check=True)
    return (tmp_path / "speech.wav").read_bytes()


def test_the_default_profile_describes_all_four_configs(reelset, tmp_path):
    folder = dataset_of(
        tmp_path / "set",
        audio_image_text=[{"image": photo("astronaut"), "audio": melody()}],
        video=[{"video": pan_over("chelsea"), "has_audio": False}],
        audio=[{"audio": melody()}],
        frame=[{"image": photo("coffee")}, {"image": photo("chelsea")}],
    )
    reelset("caption", folder, "--set", "caption.fused_text.enabled=true")
    frames = load_dataset(str(folder), "frame", split="train").sort("id")["text"]
    (pair,) = load_dataset(str(folder), "audio-image-text", split="train").remove_columns("audio")
    assert "coffee" in frames[0] and "cat" in frames[1]
    assert "astronaut" in pair["text"].lower() or "space" in pair["text"]
    assert "music" in pair["sound_text"].lower() and "music" in column(folder, "audio")["v0_0"].lower()
    assert "music" in pair["fused_text"] and pair["text"].split()[1] in pair["fused_text"]
    assert "cat" in column(folder, "video")["v0_0"]
    assert column(folder, "video", "fused_text") == column(folder, "video")  # it has no sound
    assert (annotator(folder, "frame").model, annotator(folder, "frame").license) == (SMOLVLM, "apache-2.0")
    assert SMOLVLM in (folder / "README.md").read_text()


def test_words_go_to_the_transcript_and_none_are_invented(tmp_path):
    sounds = [
        speech("Good morning. The weather is very nice today.", "en-us", tmp_path),
        speech("Buenos días. Hoy hace muy buen tiempo en la ciudad.", "es", tmp_path),
        wav(np.zeros(48_000)),
        melody(),
        wav(np.random.default_rng(0).normal(0, 0.3, 48_000)),
    ]
    folder = dataset_of(tmp_path / "set", audio=[{"audio": each} for each in sounds])
    caption(folder, settings=["caption.transcript.enabled=true"])
    text, transcript, language = (
        [value for _, value in sorted(column(folder, "audio", name).items())]
        for name in ("text", "transcript", "language")
    )
    assert "good morning" in transcript[0].lower() and "tiempo" in transcript[1]
    assert transcript[2:] == ["", "", ""] and language == ["en", "es", "", "", ""]
    assert text[0] == "Speech" and text[2] == "Silence" and "Speech" not in text[2:]


def test_models_fetched_ahead_work_offline(reelset, tmp_path, monkeypatch):
    assert "openai/whisper-base" in reelset("models", "--configs", "audio")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    folder = dataset_of(tmp_path / "set", audio=[{"audio": melody()}])
    assert "Cannot get the model me/absent" in reelset("caption", folder, "--model", "me/absent", ok=False)
    assert "1 of 1" in reelset("caption", folder)


def test_transformers_serve(reelset, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    # The server has no setting for SmolVLM's tiling, which costs half a minute an image.
    model = tmp_path / "smolvlm"
    shutil.copytree(fetch(SMOLVLM), model, copy_function=lambda source, target: os.symlink(source, target))
    settings = json.loads((model / "preprocessor_config.json").read_text()) | {"do_image_splitting": False}
    (model / "preprocessor_config.json").unlink()
    (model / "preprocessor_config.json").write_text(json.dumps(settings))
    folder = dataset_of(tmp_path / "set", frame=[{"image": photo("chelsea")}], audio=[{"audio": melody()}])
    command = ["serve", model, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *command], env=offline) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            while not _is_up(url):
                assert process.poll() is None
                time.sleep(0.3)
            assert "ignores the sound" in reelset("caption", folder, "--server", url, "--configs", "audio", ok=False)
            reelset("caption", folder, "--server", url, "--configs", "frame")
        finally:
            process.terminate()
    assert "cat" in column(folder, "frame")["v0_0"]
    assert annotator(folder, "frame").model == "local:smolvlm"


def _is_up(url):
    try:
        return urllib.request.urlopen(f"{url}/health", timeout=5).status == 200
    except OSError:
        return False
