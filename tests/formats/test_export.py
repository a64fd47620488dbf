import csv
import errno
import json
import shutil
import zipfile

import pyarrow.parquet as pq
import pytest
from datasets import load_dataset

from reelset.builder import export
from reelset.builder.exporting import EXPORT_FORMATS
from reelset.builder.exports import meanwhile
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import leave_removal
from reelset.cli.commands.export import FORMATS as CHOICES
from reelset.loaders import ReelsetError
from reelset.loaders.columns import CONFIGS
from reelset.loaders.formats import parquet
from reelset.loaders.manifest import Manifest
from support.synthetic import row, tone, varied_rows, write_dataset, write_varied


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return write_varied(tmp_path_factory.mktemp("varied"), "parquet")


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".reelset" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_offers_every_format():
    assert CHOICES == EXPORT_FORMATS


def test_a_trip_through_every_format_ends_with_the_same_bytes(reelset, dataset, tmp_path):
    with (dataset / "README.md").open("a") as card:
        card.write("\n## Our lab\n\nWe filmed these.\n")
    source = dataset
    for format in ("webdataset", "arrow", "parquet"):
        assert f"as {format}" in reelset("export", source, "-o", tmp_path / format, "--format", format)
        source = tmp_path / format
        assert reelset("verify", source).startswith("Whole")
        listed = pq.read_table(source / "sources.parquet")["shards"].to_pylist()
        assert {path for paths in listed for path in paths} == {shard.path for shard in Manifest.read(source).shards}
    before, after = tree(dataset), tree(source)
    assert "We filmed these." in after["README.md"].decode()
    assert pq.read_table(source / "sources.parquet").equals(pq.read_table(dataset / "sources.parquet"))
    for name in ("README.md", "sources.parquet"):
        del before[name], after[name]
    assert after == before


def test_avt_numbers_rows_upward_in_zips_and_tables(reelset, varied, tmp_path):
    assert "50 audio-image-text rows" in reelset("export", varied, "-o", tmp_path, "--format", "avt")
    expected = [*varied_rows("audio-image-text"), *varied_rows("audio-image-text", "test")]
    found = []
    for path in sorted(tmp_path.glob("*/table-*.csv"), key=lambda path: path.name):
        texts = table(path.with_name(path.name.replace("table", "texts")))
        pairs, images = (
            zipfile.ZipFile(path.with_name(f"{kind}-{path.stem[-5:]}.zip")) for kind in ("pairs", "images")
        )
        lines = table(path)
        assert len(pairs.namelist()) == 2 * len(images.namelist()) == 2 * len(lines)
        for line, text in zip(lines, texts, strict=True):
            found.append(number := int(line["number"]))
            own = expected[number - 1]
            assert (line["id"], line["text"]) == (text["id"], text["text"]) == (own["id"], own["text"] or "")
            assert pairs.read(f"{number}.jpg") == images.read(f"{number}.jpg") == own["image"]["bytes"]
            assert pairs.read(f"{number}.wav") == own["audio"]["bytes"]
            samples = tone(int(own["start"]), 16_000, 1)
            assert list(map(int, list(line.values())[len(text) :])) == samples.tolist()
    assert found == list(range(1, 51))
    assert len(table(tmp_path / "sources.csv")) == 10


def test_plain_files_have_a_table_that_datasets_reads(reelset, varied, tmp_path):
    reelset("export", varied, "-o", tmp_path, "--format", "files")
    for config in CONFIGS:
        folder = tmp_path / config / "train"
        for line, own in zip(table(folder / "metadata.csv"), varied_rows(config), strict=True):
            assert (line["id"], line["text"]) == (own["id"], own["text"] or "")
            assert line["score"] == ("" if own["score"] is None else str(own["score"]))
            for name in own.keys() & {"audio", "image", "video"}:
                assert (folder / line.get(f"{name}_file_name", line.get("file_name"))).read_bytes() == own[name][
                    "bytes"
                ]
    frames = load_dataset("imagefolder", data_dir=str(tmp_path / "frame"), split="train")
    assert {each["id"]: (each["text"], each["image"].size) for each in frames} == {
        own["id"]: (own["text"], (48, 32)) for own in varied_rows("frame")
    }


@pytest.mark.parametrize(("format", "pattern"), [("files", "metadata"), ("avt", "texts-*"), ("avt", "table-*")])
def test_text_stays_text_in_a_spreadsheet(format, pattern, tmp_path):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@A1", " =A1", "\t=A1", "\r=A1", "\uff1dA1"]
    harmless = ['a "b", c\n=A1', "1 = 1", "żółć 日本語", "'quoted'"]
    rows = [
        row("audio-image-text", 0, n, text=text, source="=x.mp4", start=-1.5)
        for n, text in enumerate(formulas + harmless)
    ]
    export(write_dataset(tmp_path / "set", "parquet", [("audio-image-text", "train", rows)]), tmp_path / "out", format)
    lines = table(next((tmp_path / "out").rglob(f"{pattern}.csv")))
    assert sorted(line["text"] for line in lines) == sorted([*(f"'{text}" for text in formulas), *harmless])
    assert {(line["source"], line["start"]) for line in lines} == {("'=x.mp4", "-1.5")}
    assert table(tmp_path / "out" / "sources.csv")[0]["source"] == "'=x.mp4"


@pytest.mark.parametrize("format", ["webdataset", "avt", "files"])
def test_a_full_disk_shows_no_half_dataset_and_the_same_command_goes_on(reelset, varied, format, tmp_path, monkeypatch):
    export(varied, tmp_path / "whole", format)
    command = ("export", varied, "-o", tmp_path / "out", "--format", format)
    real, seen, full = parquet.read, [], [True]

    def read(path):
        seen.append(path.stem)
        yield from real(path)
        if full and path.stem == "audio-image-text-train-000002":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(parquet, "read", read)
    assert "The disk is full" in reelset(*command, ok=False)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".export"]
    assert "unfinished export" in reelset(*command[:-1], "arrow", ok=False)
    short = next(path for path in tmp_path.glob("out/.export/*/done/audio-image-text-train-000001/**/*.*"))
    short.write_bytes(b"")  # as after a power cut
    seen.clear(), full.clear()
    reelset(*command)
    assert "audio-image-text-train-000000" not in seen
    assert tree(tmp_path / "out") == tree(tmp_path / "whole")


def test_nothing_is_overwritten(reelset, dataset, tmp_path):
    before = tree(dataset)
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "notes.txt").write_text("mine")
    for out, message in {
        dataset: "lies in the dataset itself",
        dataset / "frame" / "copy": "lies in the dataset itself",
        tmp_path / "other": "holds other files (notes.txt)",
        tmp_path / "other" / "notes.txt": "is a file",
    }.items():
        assert message in reelset("export", dataset, "-o", out, "--format", "arrow", ok=False)
    assert tree(dataset) == before
    assert tree(tmp_path / "other") == {"notes.txt": b"mine"}


def test_a_colon_may_be_in_a_name_but_an_address_is_refused(reelset, varied, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "needs a local folder" in reelset("export", varied, "-o", "other://bucket/set", "--format=avt", ok=False)
    assert not list(tmp_path.iterdir())
    reelset("export", varied, "-o", "run:1", "--format", "parquet")
    assert reelset("verify", tmp_path / "run:1").startswith("Whole")


def test_a_shard_that_takes_a_while_gets_its_true_checksum(reelset, tmp_path, monkeypatch):
    monkeypatch.setattr(meanwhile, "PAUSE_SECONDS", 0.0002)
    rows = [row("audio-image-text", 0, number, image=bytes([number]) * 400_000) for number in range(12)]
    source = write_dataset(tmp_path / "set", "parquet", [("audio-image-text", "train", rows)])
    for format in ("webdataset", "arrow", "parquet"):
        source = export(source, tmp_path / format, format).path
        assert reelset("verify", source).startswith("Whole")
    lines = table(next(export(source, tmp_path / "avt", "avt").path.glob("train/table-*.csv")))
    assert [int(line["number"]) for line in lines] == list(range(1, 13))
    assert all(int(line["sample_15999"]) == tone(int(float(line["start"])), 16_000, 1)[-1] for line in lines)


def test_two_exports_cannot_share_a_folder(varied, tmp_path):
    def second(*_):
        with pytest.raises(ReelsetError, match="Another export is writing"):
            export(varied, tmp_path, "arrow")

    assert export(varied, tmp_path, "arrow", second).rows["frame"] == 50


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes().replace(b"JFIF", b"JFIG")), "differs from the manifest"),
        (lambda path: path.write_bytes(path.read_bytes()[:99]), "differs from the manifest"),
        (lambda path: path.unlink(), "is missing"),
        (lambda path: leave_removal(Folder(path.parents[3]), ["v1"]), "not packed yet"),
        (lambda path: (path.parents[3] / "reelset.json").unlink(), "not a finished reelset dataset"),
    ],
)
def test_a_damaged_or_unfinished_dataset_is_refused(reelset, varied, damage, message, tmp_path):
    folder = shutil.copytree(varied, tmp_path / "set")
    damage(next(folder.glob("frame/train/*/*")))
    assert message in reelset("export", folder, "-o", tmp_path / "out", "--format", "webdataset", ok=False)
    assert not list(tmp_path.glob("out/[!.]*"))


def test_a_dataset_cannot_name_files_outside_the_folders(reelset, tmp_path):
    stray = row("frame", 0, 0)
    stray["image"]["path"] = "../../stray.jpg"
    folder = write_dataset(tmp_path / "set", "parquet", [("frame", "train", [stray])])
    command = ("export", folder, "-o", tmp_path / "out", "--format")
    assert "no audio-image-text rows" in reelset(*command, "avt", ok=False)
    assert "no plain file name" in reelset(*command, "files", ok=False)
    (tmp_path / "secret").touch()
    manifest = json.loads((folder / "reelset.json").read_text()) | {"assets": {"../secret": ""}}
    (folder / "reelset.json").write_text(json.dumps(manifest))
    assert "outside the dataset" in reelset(*command, "arrow", ok=False)
