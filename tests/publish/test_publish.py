import hashlib
import json

import pytest
from datasets import load_dataset
from datasets.exceptions import DatasetNotFoundError
from huggingface_hub.errors import RepositoryNotFoundError

from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import leave_removal
from reelset.loaders.columns import CONFIGS
from reelset.loaders.manifest import Manifest
from reelset.publish import edit_card
from support.cards import annotate, metadata, run_snippets, shown
from support.hub import OWNER, token
from support.published import REPO, TWIN, shards_in, snapshot, streamed, text_of


def test_a_publication_is_private_and_loads_for_its_owner(reelset, ready, hub):
    printed = reelset("publish", ready, REPO, "--license", "cc-by-4.0")
    assert f"{hub.url}/datasets/{REPO} as v1" in printed and "It is private" in printed
    for config in CONFIGS:
        rows = streamed(REPO, config)
        assert len(rows) == Manifest.read(ready).rows(config)
        assert all(row["text"] == f"text of {row['id']}" for row in rows)
    for visitor in (False, token("guest")):
        with pytest.raises((DatasetNotFoundError, RepositoryNotFoundError)):
            streamed(REPO, token=visitor)
    loaded, first = run_snippets(text_of(hub, REPO))
    assert loaded["id"] == first["id"] and first["image"].size == (512, 512)
    assert metadata(text_of(hub, REPO))["license"] == metadata((ready / "README.md").read_text())["license"]


@pytest.mark.parametrize("format, column", [("webdataset", "txt"), ("arrow", "text")])
def test_other_formats_replace_the_shards_and_load_for_anyone(reelset, ready, hub, tmp_path, format, column):
    reelset("publish", ready, REPO, "--public")
    reelset("export", ready, "-o", tmp_path / "other", "--format", format)
    reelset("publish", tmp_path / "other", REPO, "--public", "--open-twin", TWIN)
    assert shards_in(hub.repos[REPO].files()) == {s.path: s.sha256 for s in Manifest.read(tmp_path / "other").shards}
    assert [row[column] for row in streamed(REPO, token=False)] == [row["text"] for row in streamed(TWIN, token=False)]


def test_only_what_the_manifest_names_is_sent_and_nothing_local(reelset, ready, hub, videos):
    annotate(ready, model="/home/someone/models/tuned", settings={"server": "http://me:pass@gpu.internal:8000/v1"})
    (ready / "notes.txt").write_text("stray")
    (ready / "plots").mkdir()
    (ready / "plots/words.png").write_bytes(b"plot")
    manifest = Manifest.read(ready)
    manifest.assets = {"plots/words.png": hashlib.sha256(b"plot").hexdigest()}
    manifest.derived = [{"from": str(ready), "api_key": "sk-secret"}]
    (ready / "reelset.json").write_text(manifest.to_json())
    reelset("publish", ready, REPO, "--gated", "--open-twin", TWIN)
    named = {".gitattributes", "README.md", "reelset.json", "sources.parquet", *(s.path for s in manifest.shards)}
    assert hub.repos[REPO].files().keys() == named | {"plots/words.png"}
    assert hub.repos[TWIN].files().keys() == named
    sent = b"".join(b.data for repo in hub.repos.values() for c in repo.commits.values() for b in c.files.values())
    for secret in ("someone", "gpu.internal", "sk-secret", str(ready), str(videos), token(OWNER)):
        assert secret.encode() not in sent
    assert "tuned" in shown(text_of(hub, REPO))


def test_a_token_in_the_card_or_a_hidden_asset_is_refused(reelset, ready, hub):
    assert "access token" in reelset("publish", ready, REPO, "--contact", "hf_" + "a" * 34, ok=False)
    manifest = Manifest.read(ready)
    (ready.parent / "outside").write_bytes(b"x")
    manifest.assets = {"../outside": hashlib.sha256(b"x").hexdigest()}
    (ready / "reelset.json").write_text(manifest.to_json())
    assert "not a visible file" in reelset("publish", ready, REPO, ok=False)
    assert not hub.repos


def test_a_republication_sends_only_what_changed(reelset, ready, hub):
    command = ["publish", ready, REPO, "--gated", "--open-twin", TWIN]
    reelset(*command)
    before = snapshot(hub)
    hub.uploads.clear()
    assert reelset(*command).count("as v1") == 2
    assert snapshot(hub) == before
    assert "as v2" in reelset(*command, "--title", "Birds")
    assert not hub.uploads

    annotate(ready, ["frame"], column="meta_note")
    assert "as v3" in reelset(*command)
    assert hub.uploads == [Manifest.read(ready).shards_of("frame")[0].sha256]
    assert len(load_dataset(REPO, "frame", split="train", revision="v1")) == Manifest.read(ready).rows("frame")


def test_a_named_version_never_moves(reelset, ready, hub):
    reelset("publish", ready, REPO, "--tag", "v1.0")
    reelset("publish", ready, REPO, "--tag", "v1.0")
    before = snapshot(hub)
    assert "already has a version v1.0" in reelset("publish", ready, REPO, "--tag", "v1.0", "--title", "New", ok=False)
    assert "cannot name a version" in reelset("publish", ready, REPO, "--tag", "a b", ok=False)
    assert snapshot(hub) == before


def test_other_files_and_edits_on_the_hub_stay(reelset, ready, hub):
    repo = hub.add(REPO, private=True)
    repo.put("README.md", b"---\nlicense: mit\n---\nWritten first.\n")
    repo.put("frame/notes.txt", b"theirs")
    reelset("publish", ready, REPO)
    card = text_of(hub, REPO).replace("license: mit", "license: mit\ndoi: x") + "\n## From the website\n"
    repo.put("README.md", card.encode())
    for title in ("Birds", "More birds"):
        reelset("publish", ready, REPO, "--title", title)
        card = text_of(hub, REPO)
        assert {"license": "mit", "doi": "x", "pretty_name": title}.items() <= metadata(card).items()
        assert {"Written first.", "From the website"} <= set(shown(card))
    assert text_of(hub, REPO, "frame/notes.txt") == "theirs"

    assert "both changed the field 'license'" in reelset("publish", ready, REPO, "--license", "odbl", ok=False)
    reelset("publish", ready, REPO, "--license", "odbl", "--overwrite-card")
    assert metadata(text_of(hub, REPO))["license"] == "odbl"


@pytest.mark.parametrize(
    "path, content, message",
    [
        ("sources.parquet", b"theirs", "did not write"),
        ("frame/train/007/frame-train-extra.parquet", b"theirs", "did not write"),
        ("README.md", b"---\nconfigs:\n- config_name: theirs\n---\n", "another dataset"),
    ],
)
def test_other_files_in_the_way_are_refused(reelset, ready, hub, path, content, message):
    hub.add(REPO, private=True).put(path, content)
    before = snapshot(hub)
    assert message in reelset("publish", ready, REPO, ok=False)
    assert snapshot(hub) == before


def test_an_unfit_folder_is_refused_with_the_way_out(reelset, dataset, ready, hub, tmp_path):
    assert "not a finished reelset dataset" in reelset("publish", tmp_path / "none", REPO, ok=False)
    annotate(dataset, ["frame"])
    assert f"reelset caption {dataset}" in reelset("publish", dataset, REPO, ok=False)
    shard = ready / Manifest.read(ready).shards[0].path
    shard.write_bytes(shard.read_bytes()[::-1])
    assert shard.name in reelset("publish", ready, REPO, ok=False)
    leave_removal(Folder(ready), ["some"])
    assert "unfinished" in reelset("publish", ready, REPO, ok=False)
    assert not hub.repos
    reelset("publish", dataset, REPO, "--allow-uncaptioned")


def test_a_dataset_without_any_caption_says_so(reelset, built, hub):
    reelset("publish", built, REPO)
    assert "It has no captions" in text_of(hub, REPO)


def test_mistakes_are_named_before_anything_is_made(reelset, ready, hub, monkeypatch):
    for repo_id in ("set", "https://hub.test/datasets/owner/set", "owner/a set"):
        assert "owner/name" in reelset("publish", ready, repo_id, ok=False)
    assert "not both" in reelset("publish", ready, REPO, "--gated", "--public", ok=False)
    assert "with --gated" in reelset("publish", ready, REPO, "--auto-approve", ok=False)
    edit_card(ready, {"tags": "one"})
    assert "has the wrong type" in reelset("publish", ready, REPO, ok=False)
    edit_card(ready, {"tags": None})
    for value, message in [("", "not logged in"), ("wrong", "hf auth login"), (token("guest"), "rights")]:
        monkeypatch.setenv("HF_TOKEN", value)
        assert message in reelset("publish", ready, REPO, ok=False)
    assert not hub.repos


def test_a_dry_run_shows_files_and_readers_and_touches_nothing(reelset, ready, hub):
    card = (ready / "README.md").read_bytes()
    printed = reelset("publish", ready, REPO, "--gated", "--open-twin", TWIN, "--title", "Birds", "--dry-run")
    assert hub.log == [] and (ready / "README.md").read_bytes() == card
    for shard in json.loads((ready / "reelset.json").read_text())["shards"]:
        assert f"{shard['bytes'] / 1000:.1f} kB  {shard['path']}" in printed
    assert "those whose request you accept" in printed and "Who can read the files: anyone." in printed
    assert "only you" in reelset("publish", ready, REPO, "--dry-run")
