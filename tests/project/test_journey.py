"""From links to a training loop, as a new user goes."""

import signal
import threading

import pytest
from datasets import load_dataset

from reelset.builder import status
from reelset.loaders import ReelsetError, dataloader, load
from support.chat_server import running_chat_server
from support.hub import running_hub
from support.processes import finish, running, wait_for
from support.site import running_site


def test_links_to_a_gated_dataset_and_a_training_loop(reelset, videos, built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = "build", "links.csv", "-o", "out", "--allow-private-hosts", "--no-captions"
    with running_site(latency=0.2) as site:
        for video in videos.iterdir():
            site.add(f"/{video.name}", video.read_bytes())
        interrupted = threading.Event()
        site.add("/three.mp4", lambda _: interrupted.wait(120) and videos / "three.mp4")
        names = ("one", "two", "three", "gone")
        (tmp_path / "links.csv").write_text(
            "URL;Label\n" + "".join(f"{site.url}/{name}.mp4;{name}\n" for name in names)
        )
        with running(*command) as process:
            wait_for(lambda: list(tmp_path.glob("out/.reelset/extract/done/*")), process)
            process.send_signal(signal.SIGINT)
            assert "run the same command" in finish(process, 130)
        interrupted.set()
        assert "4 sources: 3 gave rows, 1 failed" in reelset(*command)
    assert status("out").rows == status(built).rows

    with running_chat_server() as server:
        reelset("caption", "out", "--server", server.url)
    reelset("subset", "out", "-o", "part", "--where", "meta_label != 'two'")
    reelset("report", "part", "-o", "report.html")
    with running_hub(tmp_path / "hub"):
        reelset("publish", "part", "owner/my-set", "--gated", "--license", "cc-by-4.0")
        rows = list(load_dataset("owner/my-set", "video", split="train", streaming=True))
        assert sorted(row["meta_label"] for row in rows) == ["one", "one", "three", "three"]
        (batch,) = dataloader("owner/my-set", "video", batch_size=4, size=32)
        assert sorted(batch["text"]) == sorted(row["text"] for row in rows) and len(batch["video"]) == 4
        with pytest.raises(ReelsetError, match="gated"):
            load("owner/my-set", "video", token=False)
