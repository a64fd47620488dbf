"""A user's own filter: named in the recipe, counted under its name, and never run on a dataset's say-so."""

import json
import shutil

import pytest

from reelset.builder import status
from reelset.builder.filters.page import dropped
from support.render import render
from support.rows import contents, rows

CODE = """
from pathlib import Path
from limits import LATEST

Path(__file__).with_name("ran").touch()

def starts_early(row):
    if "image" in row:
        assert row["image"].shape[2] == 3 and row["sharpness"] > 0
    if "audio" in row:
        assert len(row["audio"]) == round((row["end"] - row["start"]) * row["sample_rate"]) and row["audio"].max() < 1
    if row["config"] == "video":
        assert row["video"][4:8] == b"ftyp"
    return row["source"] != "one.mp4" or row.get("start", row.get("time")) < LATEST

def fails(row):
    return 1 / 0

def forgets_to_answer(row):
    pass
"""


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-place")
    (folder / "mine.py").write_text(CODE)
    (folder / "limits.py").write_text("LATEST = 2")
    (folder / "recipe.yaml").write_text("extract:\n  filters:\n    own: mine.py:starts_early\n")
    return folder


@pytest.fixture(scope="module")
def out(reelset, videos, code, tmp_path_factory):
    out = tmp_path_factory.mktemp("own") / "out"
    reelset("build", videos, "-o", out, "--no-captions", "--recipe", code / "recipe.yaml")
    return out


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return render(tmp_path_factory.mktemp("sound") / "sound.m4a", (1,), codec=None, first=9000)


def test_it_drops_rows_of_every_config_under_its_name(out, built):
    examples = {kind.config: kind.examples for kind in dropped(out) if kind.reason == "starts_early"}
    for config, reasons in status(out).dropped.items():
        late = {row["id"] for row in rows(built, config, "one.mp4") if row.get("start", row.get("time")) >= 2}
        assert reasons["starts_early"] == len(late) > 0
        assert {row["id"] for row in rows(built, config)} - {row["id"] for row in rows(out, config)} == late
        assert {row["id"] for row in examples[config]} == late
    assert set(contents(out)) < set(contents(built))


def test_the_dataset_records_its_name_and_not_its_file(out):
    assert json.loads((out / "reelset.json").read_text())["recipe"]["extract"]["filters"]["own"] == ["starts_early"]
    assert not [file for file in out.rglob("*") if file.is_file() and b"mine.py" in file.read_bytes()]


def test_a_stored_recipe_runs_no_code(reelset, out, code, sound, tmp_path):
    copy = shutil.copytree(out, tmp_path / "copy")
    manifest = json.loads((copy / "reelset.json").read_text())
    manifest["recipe"]["extract"]["filters"]["own"] = [named := f"{tmp_path}/mine.py:starts_early"]
    (copy / "reelset.json").write_text(json.dumps(manifest))
    shutil.copy(code / "limits.py", tmp_path)
    shutil.copy(code / "mine.py", tmp_path)
    said = reelset("build", sound, "-o", copy, "--no-captions", ok=False)
    assert "--set extract.filters.own=FILE.py:starts_early" in said
    assert not (tmp_path / "ran").exists()
    reelset("build", sound, "-o", copy, "--no-captions", "--set", f"extract.filters.own={named}")
    assert (tmp_path / "ran").exists() and not status(copy).failed and status(copy).finished


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{}/mine.py:starts_erly", "Did you mean 'starts_early'?"),
        ("{}/yours.py:starts_early", "there is no file"),
        ("{}/mine.py", "file.py:function"),
        ("{}/recipe.yaml:own", "cannot be run: SyntaxError"),
        ("[{0}/mine.py:fails, {0}/mine.py:fails]", "two filters have one name"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_is_made(reelset, videos, code, tmp_path, value, message):
    setting = f"extract.filters.own={value.format(code)}"
    assert message in reelset("build", videos, "-o", tmp_path / "out", "--no-captions", "--set", setting, ok=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "message"), [("fails", "ZeroDivisionError"), ("forgets_to_answer", "not True or")])
def test_a_fault_in_it_fails_the_source_with_the_cause(reelset, sound, code, tmp_path, name, message):
    setting = f"extract.filters.own={code}/mine.py:{name}"
    said = reelset("build", sound, "-o", tmp_path / "out", "--no-captions", "--set", setting, ok=False)
    assert "filter error: 1" in said and message in said
