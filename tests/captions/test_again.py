"""Captioning again or in addition, resuming, and several ranks."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets import load_dataset

from reelset.builder import build, caption
from reelset.loaders.errors import ReelsetError
from support.captions import annotator, column, published_bytes, tell_number, told, uncaptioned
from support.chat_server import is_probe
from support.render import render
from support.rows import contents, rows

FEW = ["caption.requests=4", "caption.retries=0"]


@pytest.fixture
def captioned(server, tmp_path):
    """Four tasks' worth of frames, with text from the model "old"."""
    server.models, server.reply = ["old", "new"], tell_number
    folder = uncaptioned(tmp_path / "set", videos=4, numbers=20)
    caption(folder, server=server.url, model="old", settings=FEW)
    server.requests.clear()
    return folder


def test_another_model_replaces_text_or_adds_a_column_and_media_stays(reelset, server, dataset):
    server.models, server.reply = ["a", "b", "c"], lambda body, *_: f"By {body['model']}."
    media = contents(dataset)
    shutil.rmtree(dataset / ".reelset")
    reelset("caption", dataset, "--server", server.url, "--model", "a")
    reelset("caption", dataset, "--server", server.url, "--model", "b", "--configs", "frame", "video")
    reelset("caption", dataset, "--server", server.url, "--model", "c", "--configs", "frame", "--column", "text_c")
    frames = load_dataset(str(dataset), "frame", split="train")
    assert (set(frames["text"]), set(frames["text_c"])) == ({"By b."}, {"By c."})
    assert set(load_dataset(str(dataset), "audio", split="train")["text"]) == {"By a."}
    assert contents(dataset) == media
    server.requests.clear()
    reelset("caption", dataset)
    assert not server.requests
    reelset("verify", dataset)


def test_a_later_build_goes_on_with_the_users_models(reelset, server, tmp_path):
    server.models, server.reply = ["a", "b", "c"], lambda body, *_: f"By {body['model']}."
    render(tmp_path / "in" / "one.mp4")
    wishes = {"caption.frame.server": server.url, "caption.frame.model": "a"}
    build(tmp_path / "in", folder := tmp_path / "set", configs=["frame"], settings=wishes)
    caption(folder, server=server.url, model="b", prompt="Say: {what} you see")
    caption(folder, server=server.url, model="c", column="other")
    before = len(rows(folder, "frame"))
    render(tmp_path / "in" / "two.mp4", first=500)
    server.requests.clear()
    reelset("build", tmp_path / "in", "-o", folder)
    reelset("build", tmp_path / "in", "-o", folder, "--recipe", "default", "--configs", "frame")
    assert {(row["text"], row["other"]) for row in rows(folder, "frame")} == {("By b.", "By c.")}
    assert len(server.requests) == 2 * (len(rows(folder, "frame")) - before) > 0
    assert annotator(folder, "frame").settings["prompt"] == "Say: {what} you see"
    assert annotator(folder, "frame", "other").settings["prompt"] != "Say: {what} you see"


def test_a_killed_run_changes_nothing_and_resumes(server, captioned):
    before, far = published_bytes(captioned), threading.Event()
    server.latency = lambda body: far.set() or 1 if len(server.requests) > 70 else 0.02
    command = ["caption", captioned, "--server", server.url, "--model", "new", "--set", "caption.requests=1"]
    with subprocess.Popen([sys.executable, "-m", "reelset.cli", *command]) as process:
        assert far.wait(120)
        process.kill()
    texts = column(captioned, "frame")
    assert published_bytes(captioned) == before and texts == told(texts, "old")
    server.latency = lambda body: 0
    caption(captioned, server=server.url, model="old", column="between")  # rewrites every shard
    server.requests.clear()
    caption(captioned, server=server.url, model="new")
    assert column(captioned, "frame") == told(texts, "new")
    assert len(server.requests) <= 60


def test_a_server_that_dies_stops_the_run_and_costs_no_row(server, captioned):
    server.fault = lambda body: 503 if len(server.requests) > 45 else None
    with pytest.raises(ReelsetError, match="answered 503"):
        caption(captioned, server=server.url, model="new")
    texts = column(captioned, "frame")
    assert texts == told(texts, "old")
    server.fault = lambda body: None
    assert not caption(captioned, server=server.url, model="new").columns[0].failures
    assert column(captioned, "frame") == told(texts, "new")


@pytest.mark.parametrize("videos", [1, 4])
def test_a_model_that_fails_on_every_row_replaces_nothing(reelset, server, tmp_path, videos):
    server.models = ["old", "new"]
    caption(folder := uncaptioned(tmp_path / "set", videos=videos, numbers=20), server=server.url, model="old")
    before, server.reply = published_bytes(folder), lambda *_: ""
    assert "gave no caption" in reelset("caption", folder, "--server", server.url, "--model", "new", ok=False)
    assert published_bytes(folder) == before


def test_a_model_that_failed_is_not_tried_by_the_next_command(reelset, server, tmp_path):
    server.models, server.reply = ["old", "new"], tell_number
    caption(folder := uncaptioned(tmp_path / "set", ["audio", "frame"]), server=server.url, model="old")
    server.reply = lambda body, images, sounds: tell_number(body, images, sounds) if sounds else ""
    assert "gave no caption" in reelset("caption", folder, "--server", server.url, "--model", "new", ok=False)
    server.requests.clear()
    reelset("caption", folder)
    sounds, frames = column(folder, "audio"), column(folder, "frame")
    assert (sounds, frames) == (told(sounds, "new"), told(frames, "old")) and not server.requests


def test_another_profile_leaves_further_columns_alone(server, tmp_path):
    server.models, server.reply = ["a", "b"], tell_number
    caption(folder := uncaptioned(tmp_path / "set"), server=server.url, model="a", column="mine")
    caption(folder, server=server.url, model="b", settings=["caption.profile=cpu"])
    caption(folder, column="mine")
    texts = column(folder, "frame", "mine")
    assert texts == told(texts, "a") and len(server.requests) == 20


def test_a_build_without_captions_keeps_its_server_for_later(reelset, server, videos, tmp_path):
    wishes = {"caption.frame.server": server.url}
    build(videos, folder := tmp_path / "set", configs=["frame"], settings=wishes, captions=False)
    build(videos, folder, captions=False)
    assert b"127.0.0.1" not in published_bytes(folder)
    assert "from mock" in reelset("caption", folder.rename(tmp_path / "moved"))


def test_ranks_share_the_rows(server, captioned):
    server.latency = lambda body: 0 if is_probe(body) else 0.02
    with ThreadPoolExecutor(3) as ranks:
        runs = [ranks.submit(caption, captioned, server=server.url, model="new") for _ in range(3)]
        assert [run.result().columns[0].filled for run in runs] == [80] * 3
    texts = column(captioned, "frame")
    assert texts == told(texts, "new") and len(server.requests) == 80


def test_a_finished_folder_needs_no_model_and_no_server(captioned):
    shutil.rmtree(captioned / ".reelset")
    before = published_bytes(captioned)
    script = (
        "import sys; from reelset.builder import caption; print(*caption(sys.argv[1]).lines());"
        "assert not {'torch', 'transformers', 'openai', 'huggingface_hub'} & set(sys.modules)"
    )
    assert b"80 of 80" in subprocess.check_output([sys.executable, "-c", script, captioned])
    assert published_bytes(captioned) == before


def test_extras_and_their_fusion_follow_the_texts(server, dataset):
    def reply(body, images, sounds):
        if images or sounds:
            return f"{'Seen' if images else 'Heard'} by {body['model']}."
        return " + ".join(line.partition(": ")[2] for line in body["messages"][-1]["content"].splitlines()[1:])

    server.models, server.reply = ["a", "b"], reply
    sections = ["audio_image_text", "video", "sound_text", "fused_text"]
    wishes = {f"caption.{name}": {"server": server.url, "model": "a"} for name in sections}
    caption(dataset, configs=["audio-image-text", "video"], settings=wishes)
    caption(dataset, configs=["video"], server=server.url, model="b")
    assert set(column(dataset, "audio-image-text", "sound_text").values()) == {"Heard by a."}
    assert set(column(dataset, "audio-image-text", "fused_text").values()) == {"Seen by a. + Heard by a."}
    assert set(column(dataset, "video", "fused_text").values()) == {"Seen by b. + Heard by a."}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--configs", "frames"], "Did you mean 'frame'"),
        (["--configs", "video"], "no rows of video"),
        (["--column", "source"], "is taken"),
        (["--column", "my text"], "cannot name a column"),
        (["--set", "extract.frame.quality=50"], "begin with `caption.`"),
        (["--set", "caption.frame.promt=Hi"], "Did you mean 'caption.frame.prompt'"),
        (["--set", "caption.frame.beams=2", "--set", "caption.frame.temperature=1"], "either samples"),
        (["--model", "./no/such/folder"], "no model folder"),
        (["--set", "caption.profile=bvd"], "Serve it with vLLM"),
    ],
)
def test_bad_requests_name_their_cause_and_change_nothing(reelset, tmp_path, arguments, message):
    before = published_bytes(folder := uncaptioned(tmp_path / "set"))
    assert message in reelset("caption", folder, *arguments, ok=False)
    assert published_bytes(folder) == before


def test_a_model_that_cannot_be_had_stops_a_build_before_extraction(reelset, videos, tmp_path):
    settings = ["--configs", "frame", "--set", f"caption.frame.model={tmp_path}/absent"]
    assert "no model folder" in reelset("build", videos, "-o", tmp_path / "set", *settings, ok=False)
    assert not list(tmp_path.rglob("*.part"))


def test_a_folder_that_is_no_dataset(reelset, tmp_path):
    assert "not a finished reelset dataset" in reelset("caption", tmp_path, ok=False)
    assert not list(tmp_path.iterdir())
