import json
import shutil

import pytest
from datasets import load_dataset

from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.builder.progress import silent
from reelset.loaders.columns import CONFIGS
from reelset.loaders.manifest import Annotator
from reelset.publish.twin import write_twin
from support.rows import rows


def captioned_twin(out, target):
    folder = Folder(out)
    for shard in folder.manifest().shards:
        texts = {row["id"]: f"{shard.config} of {row['id']}" for row in rows(out, shard.config)}
        leave_note(folder, shard.path, Note(column="text", annotator=Annotator(model="ids"), values=texts))
    with folder.rank() as rank:
        manifest = pack(folder, rank)
    (target / "reelset.json").write_text(write_twin(out, manifest, target, silent).to_json())
    return target


def public_rows(out, keep=lambda row: True):
    found = (row for config in CONFIGS for row in rows(out, config) if keep(row))
    return [{name: cell for name, cell in row.items() if not name.startswith("meta_")} for row in found]


def test_the_same_rows_come_back_and_the_vanished_are_reported(build, reelset, site, looptube, clips, table, tmp_path):
    urls = [
        looptube("abc123", url=site.add("/one", clips[0])),
        site.add("/2.mp4", clips[1]),
        site.add("/3.mp4", clips[2]),
    ]
    out, _ = build(table("url,start,end", f"{urls[0]},0.5,3", f"{urls[0]},1,2", *urls[1:]), "--allow-private-hosts")
    twin, again = captioned_twin(out, tmp_path / "twin"), tmp_path / "again"

    assert "private address: 3" in reelset("rebuild", twin, "-o", tmp_path / "guarded", "--workers", 1, ok=False)
    site.add("/2.mp4", (403, {}, b""))
    site.add("/3.mp4", clips[0])
    printed = reelset("rebuild", twin, "-o", again, "--allow-private-hosts", "--workers", 1)
    assert "1 of 3 videos rebuilt" in printed
    vanished = map(json.loads, (again / "vanished.jsonl").read_text().splitlines())
    assert {each["source"]: each["cause"] for each in vanished} == {urls[1]: "forbidden", urls[2]: "changed"}
    assert public_rows(again) == public_rows(out, lambda row: row["source"] == urls[0])

    site.add("/2.mp4", clips[1])
    site.log.clear()
    reelset("rebuild", twin, "-o", again, "--allow-private-hosts", "--workers", 1, "--retry-failed")
    assert not site.asked("/one")
    assert public_rows(again) == public_rows(out, lambda row: row["source"] != urls[2])
    reelset("verify", again)
    row = load_dataset(str(again), "audio-image-text", split="train")[0]
    assert row["text"] == f"audio-image-text of {row['id']}"
    assert row["image"].size == (512, 512)
    assert row["audio"].get_all_samples().duration_seconds == pytest.approx(1)


def test_videos_at_hand(reelset, dataset, videos, tmp_path):
    twin, again = captioned_twin(dataset, tmp_path / "twin"), tmp_path / "again"
    shutil.copytree(videos, tmp_path / "mine", ignore=shutil.ignore_patterns("two.mp4"))
    printed = reelset("rebuild", twin, "-o", again, "--from", tmp_path / "mine", "--configs", "audio", "frame")
    assert "not at hand: 1" in printed
    assert rows(again, "video") == []
    for config in ("audio", "frame"):
        assert rows(again, config) == [row for row in rows(dataset, config) if row["source"] != "two.mp4"]
    assert "other files" in reelset("rebuild", twin, "-o", dataset, ok=False)
