from reelset.builder import checkup, status
from reelset.cli import preview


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
