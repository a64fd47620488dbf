"""`--server` against a stand-in with faults."""

import json
import random
import shutil
import socket
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelset.builder import build, caption
from reelset.loaders.errors import ReelsetError
from support.captions import annotator, column, number_in, published_bytes, tell_number, told, uncaptioned
from support.chat_server import is_probe, media_of, running_chat_server
from support.render import draw, number_of, render
from support.rows import rows


def number(body):
    return None if is_probe(body) else number_in(media_of(body)[0][0])


@pytest.mark.parametrize("format", ["parquet", "webdataset", "arrow"])
def test_each_row_gets_its_own_reply_however_they_are_ordered(reelset, server, tmp_path, format):
    folder = uncaptioned(tmp_path / "set", ["frame", "audio", "audio-image-text"], numbers=12, format=format)
    server.reply, server.latency = tell_number, lambda body: random.Random(str(body)).random() / 20
    assert "frame: 24 of 24 rows have `text` from mock" in reelset("caption", folder, "--server", server.url)
    for config in ("frame", "audio", "audio-image-text"):
        texts = column(folder, config)
        assert texts == told(texts)
    assert server.most_in_flight > 4
    assert {body["temperature"] for body in server.requests} == {0}


FAULTS = st.lists(st.sampled_from([429, 500, 503, 400, b"<html>", b"{}"]), max_size=4)


@settings(max_examples=8)
@given(st.lists(FAULTS, min_size=6, max_size=6))
def test_faults_leave_nulls_that_later_runs_fill(tmp_path_factory, faults):
    folder = uncaptioned(tmp_path_factory.mktemp("faults") / "set", videos=1, numbers=7)
    waiting = dict(enumerate(map(list, faults)))
    with running_chat_server() as server:
        server.reply = tell_number
        server.fault = lambda body: own.pop() if (own := waiting.get(number(body))) else None
        lacking = set(range(7))
        for _ in range(5):
            server.requests.clear()
            (summary,) = caption(folder, server=server.url, settings=["caption.retries=1"]).columns
            assert set(map(number, server.requests)) == lacking
            texts = column(folder, "frame")
            lacking = {int(id.partition("_")[2]) for id, text in texts.items() if text is None}
            assert {id: text for id, text in texts.items() if text}.items() <= told(texts).items()
            assert sum(summary.failures.values()) == len(lacking) == summary.rows - summary.filled
        assert not lacking


def test_backs_off_and_counts_what_still_fails(reelset, server, tmp_path):
    folder = uncaptioned(tmp_path / "set", videos=1)
    faults = {0: [429, 429, 503], 1: ["drop"], 2: [500] * 99, 3: [400] * 99}
    server.fault = lambda body: own.pop() if (own := faults.get(number(body))) else None
    output = reelset("caption", folder, "--server", server.url, "--set", "caption.retries=3")
    assert Counter(map(number, server.requests)) == {0: 4, 1: 2, 2: 4, 3: 1, 4: 1}
    assert "3 of 5" in output and "1 failed: the server answered 500" in output and "answered 400" in output


@pytest.mark.parametrize("counts_tokens", [True, False])
@pytest.mark.parametrize(("config", "sense", "word"), [("audio", "hears", "sound"), ("frame", "sees", "pictures")])
def test_a_server_that_ignores_the_medium_is_refused(reelset, server, tmp_path, config, sense, word, counts_tokens):
    folder = uncaptioned(tmp_path / "set", ["frame", "audio"])
    server.counts_tokens = counts_tokens
    setattr(server, sense, False)
    assert f"ignores the {word}" in reelset("caption", folder, "--server", server.url, ok=False)
    assert not server.requests and set(column(folder, config).values()) == {None}


def test_the_key_is_sent_and_neither_stored_nor_shown(reelset, server, tmp_path, monkeypatch):
    folder = uncaptioned(tmp_path / "set")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret\n")
    server.fault = lambda body: 400 if number(body) == 1 else None
    output = reelset("caption", folder, "--server", server.url)
    server.fault = lambda body: 401
    output += reelset("caption", folder, ok=False)
    assert server.keys == {"Bearer sk-secret"}
    assert "OPENAI_API_KEY" in output and "sk-secret" not in output
    assert not any(b"sk-secret" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"127.0.0.1" not in published_bytes(folder)
    assert "2 failed: the server answered 400 (refused mock for Bearer ***)" in output


@pytest.mark.parametrize("key", ["sk-secret\nsk-other", "“sk-secret”"])
def test_a_badly_pasted_key_is_not_shown(reelset, server, tmp_path, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    output = reelset("caption", uncaptioned(tmp_path / "set"), "--server", server.url, ok=False)
    assert "OPENAI_API_KEY holds" in output and "sk-secret" not in output


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_reply_that_the_server_cut_short_ends_with_a_sentence(server, tmp_path, reason):
    server.reply = lambda *_: ("A dog runs. Behind it a", reason)
    caption(folder := uncaptioned(tmp_path / "set", videos=1), server=server.url)
    assert set(column(folder, "frame").values()) == {"A dog runs."}


def test_a_build_publishes_no_address(server, videos, tmp_path):
    server.fault = lambda body: None if is_probe(body) else 400  # it ends between its two rounds of packing
    with pytest.raises(ReelsetError, match="failed on every row"):
        build(videos, tmp_path / "set", configs=["frame"], settings={"caption.frame.server": server.url})
    assert b"127.0.0.1" not in published_bytes(tmp_path / "set")


def test_a_downloaded_dataset_cannot_choose_where_the_key_goes(reelset, server, tmp_path):
    folder = uncaptioned(tmp_path / "set")
    server.fault = lambda body: 400 if number(body) == 1 else None
    reelset("caption", folder, "--server", server.url)
    folder = shutil.copytree(folder, tmp_path / "download")  # with its work folder
    manifest = json.loads((folder / "reelset.json").read_text())
    manifest["recipe"]["caption"]["frame"]["server"] = server.url
    next(iter(manifest["annotators"].values()))["settings"]["server"] = server.url
    (folder / "reelset.json").write_text(json.dumps(manifest))
    server.keys.clear()
    assert "Name it with --server" in reelset("caption", folder, ok=False)
    assert not server.keys


@pytest.mark.parametrize("spelling", ["", "/", "/v1/", "/v1/chat/completions"])
def test_addresses_as_users_type_them(server, tmp_path, spelling):
    summary = caption(uncaptioned(tmp_path / "set"), server=server.url.removesuffix("/v1") + spelling)
    assert summary.columns[0].filled == 10


def test_bad_servers_and_names(reelset, server, tmp_path):
    folder = uncaptioned(tmp_path / "set")

    def refusal(*args):
        return reelset("caption", folder, "--set", "caption.retries=0", "--server", *args, ok=False)

    assert "http://localhost:8000/v1" in refusal(server.url.removeprefix("http://"))
    assert "not in its URL" in (message := refusal(server.url.replace("//", "//me:hunter2@")))
    assert "hunter2" not in message
    assert "answered 404" in refusal(server.url, "--model", "absent")
    server.models = ["one", "two"]
    assert "serves 2 models (one, two)" in refusal(server.url)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "did not answer" in refusal(f"http://127.0.0.1:{closed.getsockname()[1]}", "--model", "one")


def test_a_service_that_wants_max_completion_tokens(server, tmp_path):
    complaint = (400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
    server.fault = lambda body: complaint if "max_tokens" in body else None
    assert caption(uncaptioned(tmp_path / "set"), server=server.url).columns[0].filled == 10


def test_a_service_that_takes_only_one_temperature(server, tmp_path):
    server.fault = lambda body: None if body["temperature"] == 1 else (400, {"error": {"message": "Bad temperature"}})
    summary = caption(uncaptioned(tmp_path / "set"), server=server.url, settings=["caption.frame.temperature=1"])
    assert summary.columns[0].filled == 10


def test_bvd_sends_the_papers_prompts_and_keeps_the_raw_text(reelset, server, tmp_path):
    expected = {
        "frame": ("deepseek-ai/deepseek-vl2-tiny", "Provide a very coarse brief single line of caption for the image."),
        "video": ("Qwen/Qwen3-VL-2B-Instruct", "Describe the video in 20 words or less."),
        "audio": ("nvidia/audio-flamingo-3-hf", "Describe the audio sounds in 10 words or less."),
    }
    server.models = [model for model, _ in expected.values()]
    server.reply = lambda *_: ("there is a thing that", "length")
    seeds = []
    for name in ("first", "second"):
        folder = uncaptioned(tmp_path / name, expected, changes={"caption.profile": "bvd"})
        server.requests.clear()
        reelset("caption", folder, "--server", server.url, "--set", "caption.video.license=apache-2.0")
        seeds.append(sorted(body["seed"] for body in server.requests if "seed" in body))
    assert seeds[0] == seeds[1] and len(set(seeds[0])) == 10
    sent = {body["model"]: body for body in server.requests}
    for config, (model, prompt) in expected.items():
        assert sent[model]["messages"][0]["content"][-1]["text"] == prompt
        assert set(column(folder, config).values()) == {"there is a thing that"}
    frame, video, audio = (sent[model] for model in server.models)
    assert (frame["temperature"], frame["max_tokens"]) == (0.5, 20)
    assert (video["temperature"], video["top_p"], audio["temperature"]) == (0.7, 0.95, 0)
    assert annotator(folder, "video").settings["frames"] == 32
    assert "NVIDIA OneWay Noncommercial License" in (folder / "README.md").read_text()


FROM_A_PHONE = {
    "size": (96, 160),
    "paint": lambda number, scene, time, size: np.rot90(draw(number, scene, time)[:, ::-1], -1),
    "prepare": lambda container: container.streams.video[0].set_display_rotation(90, hflip=True),
}


@pytest.mark.parametrize("look", [{}, FROM_A_PHONE])
def test_a_clip_is_sent_as_upright_evenly_spaced_frames(server, tmp_path, look):
    render(tmp_path / "in" / "one.mp4", (2,), **look)
    build(tmp_path / "in", folder := tmp_path / "set", configs=["video"], captions=False)
    server.reply = lambda body, images, sounds: ", ".join(str(number_of(image)) for image in images)
    caption(folder, server=server.url, settings=["caption.video.frames=4"])
    (row,) = rows(folder, "video")
    assert row["text"] == ", ".join(str(row["frames"] * eighth // 8) for eighth in (1, 3, 5, 7))
