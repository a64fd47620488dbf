"""What crosses the wire, counted by the Hub's stand-in. benchmarks/streaming.py does the same for 1 GB."""

import random

import pytest
from datasets import load_dataset

from reelset.loaders import ReelsetError, dataloader, load
from support.hub import Reply, token
from support.synthetic import FORMATS, jpeg, row, varied_rows, write_dataset

ROWS, IMAGE_BYTES = 1000, 60_000


@pytest.fixture(scope="module", params=FORMATS)
def large(request, tmp_path_factory):
    noise = random.Random(0)
    rows = [row("frame", n % 50, n, image=jpeg(0) + noise.randbytes(IMAGE_BYTES)) for n in range(ROWS)]
    folder = write_dataset(tmp_path_factory.mktemp("large"), request.param, [("frame", "train", rows)])
    return folder, {each["id"]: each for each in rows}


def test_only_what_is_needed_is_sent(hub, large, tmp_path):
    folder, rows = large
    hub.add("owner/set", folder)

    def cost(read):
        hub.bytes_sent, hub.log = 0, []
        return read(), hub.bytes_sent

    def stream(**options):
        return load("owner/set", "frame", "train", streaming=True, **options)

    first, sent = cost(lambda: next(iter(stream())))
    assert first["image"].size == (48, 32) and sent < 2e6
    texts, sent = cost(lambda: {each["id"]: each["text"] for each in stream(columns=["id", "text"])})
    assert texts == {id: each["text"] for id, each in rows.items()}
    assert sent < 0.005 * ROWS * IMAGE_BYTES and len(hub.log) < 12
    subset, sent = cost(lambda: load("owner/set", "frame", "train", rows=50, seed=3, cache_dir=tmp_path))
    assert [each == rows[each["id"]] for each in subset.data.to_pylist()] == [True] * 50
    assert sent < 50 * IMAGE_BYTES + 3.5e6
    found, sent = cost(lambda: [each["time"] for each in stream(filters=[("id", "==", "v7_507")])])
    assert found == [507.5] and sent < 2e6
    if "webdataset" not in (folder / "reelset.json").read_text():  # a tar is one reply, which the stand-in counts whole
        _, sent = cost(lambda: list(load_dataset("owner/set", "frame", split="train", streaming=True).take(1)))
        assert sent < 12e6

    loader = dataloader("owner/set", "frame", batch_size=100, size=8, buffer_mb=1000)
    served, sent = cost(lambda: [id for batch in loader for id in batch["id"]])
    assert sorted(served) == sorted(rows) and sent < 1.1 * ROWS * IMAGE_BYTES
    loader = dataloader("owner/set", "frame", batch_size=100, size=8, shuffle=False)
    served, sent = cost(lambda: [id for batch in loader for id in batch["id"]])
    assert sorted(served) == sorted(rows) and sent < 1.25 * ROWS * IMAGE_BYTES


def test_a_gate_is_explained_and_opens_with_access(hub, varied):
    hub.add("owner/set", varied["parquet"], gated="auto")
    for visitor in (False, token("ada")):
        with pytest.raises(ReelsetError, match=f"gated.*{hub.url}/datasets/owner/set.*hf auth login"):
            load("owner/set", "video", token=visitor)
    hub.ask_for_access("owner/set", "ada")
    joined = load("owner/set", "video", "train", streaming=True, with_audio=True, token=token("ada"))
    assert sum(each["audio_text"] is not None for each in joined) == 31
    loader = dataloader("owner/set", "frame", batch_size=8, num_workers=2, token=token("ada"))
    assert sorted(id for batch in loader for id in batch["id"]) == sorted(each["id"] for each in varied_rows("frame"))


def test_other_refusals_are_explained(hub, varied):
    hub.add("owner/secret", varied["parquet"], private=True)
    with pytest.raises(ReelsetError, match=r"neither a folder here nor a Hub dataset.*private"):
        load("owner/secret", "frame", token=False)
    with pytest.raises(ReelsetError, match="no revision 'v9'"):
        load("owner/secret", "frame", revision="v9")
    hub.add("owner/other", varied["parquet"] / "frame")
    with pytest.raises(ReelsetError, match=r"has no reelset\.json"):
        load("owner/other", "frame")
    hub.intercept = lambda request, serve: Reply(status=500)
    with pytest.raises(ReelsetError, match=f"no folder here, and {hub.url} did not give"):
        load("owner/secret", "frame")


def test_a_stream_stays_on_its_commit_and_outlasts_a_server_error(hub, varied):
    repo = hub.add("owner/set", varied["arrow"])
    stream = load("hf://datasets/owner/set", "frame", "test", streaming=True, columns=["id"])
    repo.commit({})
    faults = [Reply(status=503)]
    hub.intercept = lambda request, serve: faults.pop() if faults else serve()
    assert [each["id"] for each in stream] == [each["id"] for each in varied_rows("frame", "test")]
    assert not faults
