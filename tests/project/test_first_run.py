import os
import subprocess
import sys
import tomllib
from pathlib import Path

from reelset.builder import checkup, status
from reelset.builder.extras import EXTRAS
from reelset.cli import preview
from support.hub import running_hub


def test_the_demo_builds_loads_and_reports(reelset, tmp_path, monkeypatch):
    said = reelset("demo", "-o", tmp_path, "--no-captions")
    assert status(tmp_path / "dataset").rows == {"audio-image-text": 4, "video": 4, "audio": 4, "frame": 4}
    assert "16,000 samples, image 512x512" in said and "48 frames of 480x320" in said
    assert said.endswith(f"{(tmp_path / 'report.html').as_uri()}\n") and (tmp_path / "report.html").is_file()

    def no_ffmpeg():
        raise RuntimeError("Could not load libtorchcodec")

    monkeypatch.setattr(preview, "try_torchcodec", no_ffmpeg)
    said = "\n".join(preview.preview(tmp_path / "dataset"))
    assert "video of " in said and "apt install ffmpeg" in said


def test_doctor_names_what_is_missing_and_its_cure(reelset, tmp_path, monkeypatch):
    (tmp_path / "torchcodec.py").write_text("raise RuntimeError('Could not load libtorchcodec')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    said = reelset("doctor", ok=False)
    assert "ok      building: PyAV" in said and "ok      captioning: transformers" in said
    assert (
        f"MISSING loading sound and video: RuntimeError: Could not load libtorchcodec\n        {checkup.GET_FFMPEG}"
        in said
    )


def test_a_missing_extra_names_its_command(reelset, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert '`pip install ".[s3]"`' in reelset("build", "s3://bucket/videos", "-o", tmp_path / "out", ok=False)
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = {name: [each.split(">")[0] for each in own] for name, own in project["optional-dependencies"].items()}
    del declared["dev"]
    assert declared == {name: list(packages.values()) for name, packages in EXTRAS.items()}


def test_a_command_reaches_the_hub_with_a_timeout_of_years(built, tmp_path):
    with running_hub(tmp_path / "hub") as hub:
        hub.add("owner/set", built)
        command = [sys.executable, "-m", "reelset.cli", "report", "owner/set", "-o", tmp_path / "report.html"]
        years = {"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_DOWNLOAD_TIMEOUT": "1500000000"}
        ended = subprocess.run(command, env=os.environ | years, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert (tmp_path / "report.html").stat().st_size > 10_000
