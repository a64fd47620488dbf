import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder import Recipe, load_recipe
from reelset.builder.recipe import _KEYS
from reelset.loaders.errors import ReelsetError


@pytest.mark.parametrize(
    ("setting", "named", "hint"),
    [
        ("extract.scenes.treshold=20", "extract.scenes.treshold", "'extract.scenes.threshold'"),
        ("shard_mb=20", "shard_mb", "'pack.shard_mb'"),
        ("extract.video.codec=h246", "extract.video.codec cannot be 'h246'", "Did you mean 'h264'"),
        ("extract.configs=video,frames", "'frames'", "Did you mean 'frame'"),
        ("extract.video.crf=99", "extract.video.crf cannot be '99'", "less than or equal to 51"),
        ("extract.pairs.seconds=0,5", "extract.pairs.seconds cannot be '0,5'", "number"),
        ("extract.video.short_side=360", "extract.video", "extract.video.codec=h264"),
        ("extract.video=copy", "'extract.video' is a section", "extract.video."),
        ("pack.shard_mb", "'pack.shard_mb'", "key=value"),
    ],
)
def test_a_mistake_is_named_with_its_cure(reelset, videos, tmp_path, setting, named, hint):
    said = reelset("build", videos, "-o", tmp_path / "out", "--set", setting, ok=False)
    assert named in said and hint in said
    assert not (tmp_path / "out").exists()


def test_an_unknown_recipe(reelset, videos, tmp_path):
    assert "Did you mean 'bvd'" in reelset("build", videos, "-o", tmp_path, "--recipe", "bdv", ok=False)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.yaml", "base: avt\nextract:\n  pairs:\n    size: 256\n", "utf-8"),
        ("a.YML", "Base: AVT\r\n\r\nExtract.Pairs.Size: '256'\r\n", "utf-16"),
        ("a.json", '{\n\t"base": "avt",\n\t"extract": {"pairs": {"size": 256}}\n}', "utf-8-sig"),
        ("a.toml", 'base = "avt"\n[extract.pairs]\nsize = 256\n', "utf-8-sig"),
        ("a.yaml", "base: avt\ncaption:\nextract.pairs: {size: 256}\n", "utf-8"),
    ],
)
def test_a_file_changes_a_named_recipe(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert load_recipe(tmp_path / name) == load_recipe("avt", ["extract.pairs.size=256"]) != load_recipe("avt")


def test_a_key_given_twice_in_a_file_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("extract:\n  pairs: {size: 256}\nextract:\n  frame: {quality: 80}\n")
    with pytest.raises(ReelsetError, match="'extract' twice"):
        load_recipe(tmp_path / "a.yaml")


@given(
    st.sampled_from(sorted(_KEYS)) | st.text(max_size=12),
    st.text(max_size=8) | st.sampled_from(["null", "[1", "{a: 1}", "nan", "1e999", "3"]),
)
def test_any_setting_gives_a_recipe_that_survives_saving_or_a_clear_error(key, value):
    try:
        recipe = load_recipe("default", [f"{key}={value}"])
    except ReelsetError as error:
        assert str(error)
    else:
        assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe
