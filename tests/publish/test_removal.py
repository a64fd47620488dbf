import shutil

import pyarrow.parquet as pq
import pytest
from huggingface_hub import snapshot_download

from reelset.loaders.columns import CONFIGS
from reelset.loaders.manifest import Manifest
from reelset.publish import upload
from support.cards import set_sources
from support.published import REPO, TWIN, cut_off, restore, shards_in, snapshot, streamed, text_of
from support.rows import rows


def id_of(folder, source):
    return rows(folder, "frame", source)[0]["video_id"]


def sources_in(folder):
    return [{row["source"] for row in rows(folder, config)} for config in CONFIGS]


def test_a_video_leaves_every_config_and_stays_out(reelset, videos, hub, tmp_path):
    build = ["build", videos, "-o", out := tmp_path / "out", "--no-captions", "--set", "pack.shard_mb=0.05"]
    reelset(*build)
    reelset("publish", out, REPO, "--gated", "--open-twin", TWIN)
    [gone] = [video for video in pq.read_table(out / "sources.parquet").to_pylist() if video["source"] == "two.mp4"]
    before = shards_in(hub.repos[REPO].files())
    hub.uploads.clear()

    printed = reelset("remove", out, gone["video_id"], "--repo", REPO)
    assert f"history still holds the videos. `reelset purge {REPO}`" in printed
    after = shards_in(hub.repos[REPO].files())
    assert {path for path in before if before[path] != after.get(path)} == set(gone["shards"]) < set(before)
    assert not set(hub.uploads) & set(before.values())
    assert sources_in(out) == [{"one.mp4", "three.mp4"}] * 4
    for repo_id in (REPO, TWIN):
        assert {row["source"] for row in streamed(repo_id, "audio")} == {"one.mp4", "three.mp4"}
        assert "two.mp4" not in text_of(hub, repo_id)
    assert gone["video_id"] not in text_of(hub, TWIN, "reelset.json")
    assert hub.repos[REPO].gated == "manual" and TWIN in text_of(hub, REPO) and "Affiliation" in text_of(hub, REPO)

    shutil.rmtree(out / ".reelset")
    reelset(*build)
    assert sources_in(out) == [{"one.mp4", "three.mp4"}] * 4


def test_a_removal_by_url_can_be_repeated_after_the_hub_failed(reelset, ready, hub):
    urls = [f"https://example.org/{number}.mp4" for number in range(3)]
    first = pq.read_table(ready / "sources.parquet")["video_id"][0].as_py()
    set_sources(ready, source=urls)
    typed = f"{urls[0]}?utm_source=mail#t=3"
    reelset("publish", ready, REPO)
    cut_off(hub, lambda request: "/storage/" in request.path)
    assert "may still be on the Hub" in reelset("remove", ready, typed, "--repo", REPO, ok=False)
    restore(hub)
    reelset("remove", ready, typed, "--repo", REPO)
    assert Manifest.read(ready).removed == [first]
    assert (
        len({row["video_id"] for row in streamed(REPO)} - {first})
        == len({row["source"] for row in streamed(REPO)})
        == 2
    )


@pytest.mark.parametrize("name", ["https://youtu.be/AAAAAAAAAA1?t=4", "AAAAAAAAAA1"])
def test_a_platforms_video_is_found_by_any_of_its_links(reelset, ready, name):
    set_sources(ready, video_id=[f"youtube-AAAAAAAAAA{number}" for number in range(3)])
    reelset("remove", ready, name)
    assert Manifest.read(ready).removed == ["youtube-AAAAAAAAAA1"]


def test_a_download_of_the_repository_is_enough_for_a_removal(reelset, captioned, hub, tmp_path):
    reelset("publish", captioned, REPO, "--gated")
    snapshot_download(REPO, repo_type="dataset", local_dir=tmp_path / "copy")
    reelset("remove", tmp_path / "copy", "one.mp4", "--repo", REPO)
    assert {row["source"] for row in streamed(REPO)} == {"two.mp4", "three.mp4"}
    assert "0 changed" in reelset("publish", tmp_path / "copy", REPO, "--gated")


def test_an_unknown_video_removes_nothing(reelset, ready):
    assert "Did you mean 'one.mp4'?" in reelset("remove", ready, "videos/one.mp4", ok=False)
    assert "has no video 'tow.mp4'" in reelset("remove", ready, "one.mp4", "tow.mp4", ok=False)
    assert Manifest.read(ready).removed == []
    assert "Add --repo" in reelset("remove", ready, "one.mp4")


def test_a_name_that_two_videos_share_removes_neither(reelset, ready):
    set_sources(ready, source=["clip.mp4", "clip.mp4", "other.mp4"])
    assert "the source of 2 videos" in reelset("remove", ready, "clip.mp4", ok=False)
    assert Manifest.read(ready).removed == []


def test_the_last_videos_can_be_removed(reelset, ready, hub):
    reelset("publish", ready, REPO, "--public", "--open-twin", TWIN)
    reelset("remove", ready, "one.mp4", "two.mp4", "three.mp4", "--repo", REPO)
    assert not shards_in(hub.repos[REPO].files()) and not shards_in(hub.repos[TWIN].files())
    assert "no rows" in reelset("publish", ready, "owner/new", ok=False)


def test_a_stale_copy_cannot_bring_a_video_back(reelset, ready, captioned, hub):
    reelset("publish", ready, REPO)
    reelset("remove", ready, "one.mp4", "--repo", REPO)
    assert id_of(captioned, "one.mp4") in reelset("publish", captioned, REPO, ok=False)


def test_a_removal_releases_nothing_new(reelset, ready, videos, hub, tmp_path):
    reelset("build", videos / "one.mp4", "-o", tmp_path / "small", "--no-captions", "--configs", "frame")
    reelset("publish", tmp_path / "small", REPO, "--public")
    hub.add("owner/other")
    before = snapshot(hub)
    for repo_id in (REPO, "owner/other"):
        assert "differ in other videos" in reelset("remove", ready, "two.mp4", "--repo", repo_id, ok=False)
    assert snapshot(hub) == before


@pytest.mark.parametrize("commit_files", [100, 3], ids=["commits", "pull requests"])
def test_a_purge_erases_the_history_on_confirmation(reelset, ready, hub, monkeypatch, commit_files):
    monkeypatch.setattr(upload, "COMMIT_FILES", commit_files)
    reelset("publish", ready, REPO, "--gated", "--open-twin", TWIN)
    reelset("remove", ready, "one.mp4", "--repo", REPO)
    assert "one.mp4" in {row["source"] for row in streamed(REPO, revision="v1")}
    before = snapshot(hub)
    for answer in ("yes\n", ""):
        assert "cannot be undone" in reelset("purge", REPO, input=answer, ok=False)
    hub.repos[TWIN].refs["refs/heads/old"] = hub.repos[TWIN].sha("v1")
    assert "other branches" in reelset("purge", REPO, "--confirm", REPO, ok=False)
    del hub.repos[TWIN].refs["refs/heads/old"]
    assert snapshot(hub) == before

    assert "Its only version is v3" in reelset("purge", REPO, input=f"{REPO}\n")
    for repo_id, repo in hub.repos.items():
        assert repo.named("tags") == {"v3": repo.sha()} and repo.history() == [repo.sha()]
        assert repo.large.keys() == {blob.lfs for blob in repo.files().values() if blob.lfs}
        assert {row["source"] for row in streamed(repo_id)} == {"two.mp4", "three.mp4"}


def test_a_purge_spares_other_repositories(reelset, hub):
    hub.add(REPO).put("notes.txt", b"theirs")
    assert "not a dataset that reelset published" in reelset("purge", REPO, "--confirm", REPO, ok=False)
    assert len(hub.repos[REPO].history()) == 2
