"""Whatever fails, and whenever: media stay behind the gate, readers see one version, and a second run ends the job."""

import copy
import json
import socket
from collections import Counter
from itertools import count

import pytest
from hf_xet import hash_files
from huggingface_hub import RepoFile, constants

from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest, shard_path
from reelset.publish import publish, upload
from reelset.publish.files import File, check_room
from reelset.publish.repository import Repository
from support.cards import annotate, metadata
from support.hub import DROP, Reply
from support.hub_repo import PullRequest
from support.published import REPO, TWIN, cut_off, restore, shards_in, text_of


def watch(hub):
    """Note each request after which media could be read without the gate, or the main branch was a mix."""
    inner, breaches = hub.intercept, []

    def intercept(request, serve):
        reply = inner(request, serve)
        if repo := hub.repos.get(REPO):
            if repo.large and not (repo.private or repo.gated == "manual"):
                breaches.append(("open", request.path))
            if not repo.private and b"extra_gated_prompt" not in repo.files()["README.md"].data:
                breaches.append(("no terms", request.path))
            files = repo.files()
            listed = json.loads(files["reelset.json"].data)["shards"] if "reelset.json" in files else []
            if shards_in(files) != {shard["path"]: shard["sha256"] for shard in listed}:
                breaches.append(("mixed", request.path))
        return reply

    hub.intercept = intercept
    return breaches


def check_published(hub, folder, tags):
    repo = hub.repos[REPO]
    assert (repo.private, repo.gated) == (False, "manual")
    assert Manifest.parse(text_of(hub, REPO, "reelset.json"), REPO).shards == Manifest.read(folder).shards
    assert metadata(text_of(hub, REPO))["configs"] == metadata((folder / "README.md").read_text())["configs"]
    assert list(repo.named("tags")) == tags and repo.sha(tags[-1]) == repo.sha()
    assert all(pull.status == "merged" for pull in repo.pulls.values())


@pytest.mark.parametrize("update", [False, True], ids=["first", "staged update"])
def test_a_crash_at_each_request_in_turn(reelset, ready, hub, monkeypatch, update):
    if update:  # from private to gated, with changed and deleted shards, through a pull request
        publish(ready, REPO)
        reelset("export", ready, "-o", ready := ready.with_name("arrow"), "--format", "arrow")
        monkeypatch.setattr(upload, "COMMIT_FILES", 6)
    start = copy.deepcopy(hub.repos)
    for last in count(1):
        hub.reset()
        hub.repos = copy.deepcopy(start)
        cut_off(hub, lambda _, last=last: len(hub.log) == last)
        breaches = watch(hub)
        try:
            publish(ready, REPO, "manual", loosen=update)
            break
        except ReelsetError as error:
            assert "cut off" in str(error)
        restore(hub)
        later = watch(hub)
        publish(ready, REPO, "manual", loosen=update)
        assert breaches + later == []
        assert max(Counter(hub.uploads).values()) == 1
        check_published(hub, ready, ["v1", "v2"] if update else ["v1"])
    assert last > 25 and breaches == []


FAULTS = {
    "rate limit": lambda serve: Reply({"error": "slow down"}, 429, {"Retry-After": 7}),
    "error page": lambda serve: Reply(b"<html>Bad gateway</html>", 502),
    "lost reply": lambda serve: serve() and DROP,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_request_fails_once_and_one_run_gets_through(reelset, ready, hub, monkeypatch, waits, fault):
    seen = Counter()

    def intercept(request, serve):
        seen[key := (request.method, request.path, request.body)] += 1
        return FAULTS[fault](serve) if seen[key] % 2 else serve()

    hub.intercept = intercept
    breaches = watch(hub)
    publish(ready, REPO, "manual", open_twin=TWIN)
    check_published(hub, ready, ["v1"])
    monkeypatch.setattr(upload, "COMMIT_FILES", 3)
    reelset("remove", ready, "one.mp4", "--repo", REPO)
    check_published(hub, ready, ["v1", "v2"])
    assert len(hub.repos[REPO].history()) == 4 and len(hub.repos[REPO].pulls) == 1
    hub.ask_for_access(REPO, "guest")
    reelset("access", REPO, "--accept", "guest")
    reelset("purge", REPO, "--confirm", REPO)
    check_published(hub, ready, ["v3"])
    assert breaches == [] and min(waits) >= (7 if fault == "rate limit" else 1)


@pytest.mark.parametrize("status, headers", [(503, {}), (429, {"RateLimit": '"api";r=0;t=250'})])
def test_a_hub_that_never_recovers_ends_in_a_message(reelset, captioned, hub, waits, status, headers):
    hub.intercept = lambda request, serve: Reply({}, status, headers) if "/commit/" in request.path else serve()
    assert "run the same command" in reelset("publish", captioned, REPO, ok=False)
    assert (sum(waits) >= 600) if status == 503 else (set(waits) == {250} and sum(waits) >= 3600)


def test_no_network_is_reported_at_once(reelset, captioned, monkeypatch, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Cannot reach the Hub" in reelset("publish", captioned, REPO, ok=False)
    assert waits == []


def test_the_final_check_finds_a_file_that_did_not_arrive(reelset, captioned, hub):
    def intercept(request, serve):
        request.body = b"\n".join(
            line for line in request.body.split(b"\n") if b'"lfsFile", "value": {"path": "frame/' not in line
        )
        return serve()

    hub.intercept = intercept
    assert "differ from the manifest: frame/" in reelset("publish", captioned, REPO, ok=False)
    assert not hub.repos[REPO].named("tags")
    restore(hub)
    reelset("publish", captioned, REPO)


def test_a_shard_that_changes_during_the_upload_is_not_committed(ready, hub):
    shard = ready / Manifest.read(ready).shards[0].path

    def progress(stage, *_):
        if stage.startswith("upload"):
            shard.write_bytes(bytes(shard.stat().st_size))

    with pytest.raises(ReelsetError, match="changed during the upload"):
        publish(ready, REPO, progress=progress)
    assert not shards_in(hub.repos[REPO].files())


def test_abandoned_and_imitated_pull_requests_are_not_merged(ready, hub, monkeypatch):
    monkeypatch.setattr(upload, "COMMIT_FILES", 3)
    cut_off(hub, lambda request: "/commit/refs" in request.path)
    with pytest.raises(ReelsetError):
        publish(ready, REPO)
    restore(hub)
    repo = hub.repos[REPO]
    repo.pulls[2] = PullRequest(repo.pulls[1].title, "guest", repo.sha())
    annotate(ready, model="lab/better", column="note")
    steps = []
    publish(ready, REPO, progress=lambda stage, done, total, unit: unit == "B" and steps.append(done / total))
    assert [pull.status for pull in repo.pulls.values()] == ["closed", "draft", "merged"]
    assert steps == sorted(steps) and steps[0] == 0 and steps[-1] == 1


def test_many_files_reach_readers_in_one_step(hub, tmp_path):
    hub.page_size = 100
    stored = hub.add(REPO)
    file = File.holding("x", tmp_path / "x")
    changes = {f"folder/{number}.txt": file for number in range(250)}
    upload.apply(Repository(REPO), stored.sha(), changes, "Add")
    assert [len(stored.files(sha)) for sha in stored.history()] == [251, 1]
    assert len(stored.history("refs/pr/1")) == 1 + 3


@pytest.mark.parametrize("shards, fits", [(50_000, True), (100_000, False)])
def test_the_limits_on_files(built, shards, fits):
    paths = dict.fromkeys(shard_path("video", "train", number, ".parquet") for number in range(shards))
    if fits:
        check_room(REPO, Manifest.read(built), paths, {})
    else:
        with pytest.raises(ReelsetError, match="larger pack"):
            check_room(REPO, Manifest.read(built), paths, {})


def test_files_on_xet_storage_are_compared_by_their_xet_hash(tmp_path):
    file, other = File.holding("ab", tmp_path / "a"), File.holding("ba", tmp_path / "b")
    listed = RepoFile(path="a", size=2, oid="0" * 40, xetHash=hash_files([str(file.local)])[0].hash)
    assert file.equals(listed) and not other.equals(listed)
