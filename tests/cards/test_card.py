import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import load_dataset

from reelset.builder.recipe import load_recipe
from reelset.cards import render_card
from reelset.cards.licenses import (
    ATTRIBUTION,
    NO_DERIVATIVES,
    NON_COMMERCIAL,
    RESERVED,
    SHARE_ALIKE,
    UNRECOGNISED,
    stricter,
)
from reelset.loaders.columns import CONFIGS
from reelset.loaders.manifest import Manifest
from reelset.publish import edit_card
from support.cards import annotate, metadata, run_snippets, set_sources, shown, snippets, table_rows


def card_of(folder):
    return (folder / "README.md").read_text(encoding="utf-8")


def test_the_metadata_is_true_and_names_no_licence(dataset):
    annotate(dataset)
    fields = metadata(card_of(dataset))
    assert [config["config_name"] for config in fields["configs"]] == list(CONFIGS)
    for info in fields["dataset_info"]:
        loaded = load_dataset(str(dataset), info["config_name"], split="train")
        assert [feature["name"] for feature in info["features"]] == loaded.column_names
        assert info["splits"][0]["num_examples"] == len(loaded)
        assert info["download_size"] == sum(
            file.stat().st_size for file in dataset.glob(f"{info['config_name']}/*/*/*")
        )
    assert (fields["language"], fields["size_categories"]) == (["en"], ["n<1K"])
    assert {"image-to-text", "video-text-to-text"} <= set(fields["task_categories"])
    assert fields["tags"] == ["reelset", "audio", "image", "video"]
    assert "license" not in fields
    assert "declared no licence" in card_of(dataset)


def test_the_body_describes_the_dataset(dataset, tmp_path):
    annotate(dataset, ["audio"], model="lab/ears", license="NVIDIA OneWay Noncommercial License", settings={"beams": 2})
    card, manifest = card_of(dataset), Manifest.read(dataset)
    rows, sounds = table_rows(card), str(manifest.rows("audio"))
    assert ["audio", "train", sounds, sounds, f"{13.2 / 3600:.4f}"] in [row[:5] for row in rows]
    assert ["audio", "text", sounds, "lab/ears", "NVIDIA OneWay Noncommercial License", "beams: 2"] in rows
    assert any("for non-commercial use only: lab/ears" in line for line in shown(card))
    assert ["audio-image-text", "spacing", str(manifest.configs["audio-image-text"].dropped["spacing"])] in rows
    assert {column for info in manifest.configs.values() for column in info.columns} <= {row[0] for row in rows}
    assert ["videos", "3"] in rows and ["two.mp4"] in rows
    assert {"Known limits", "Takedown", "Citation"} <= set(shown(card))
    (recipe := tmp_path / "recipe.yaml").write_text(snippets(card, "yaml")[0])
    assert load_recipe(recipe).model_dump(mode="json") == manifest.recipe


@pytest.mark.parametrize("format, media", [("parquet", "image"), ("webdataset", "jpg"), ("arrow", "image")])
def test_the_snippets_run(reelset, built, tmp_path, monkeypatch, format, media):
    reelset("export", built, "-o", tmp_path / "out", "--format", format)
    monkeypatch.chdir(tmp_path / "out")
    loaded, streamed = run_snippets(card_of(tmp_path / "out"))
    assert loaded[media].size == streamed[media].size == (512, 512)


def test_an_unsettled_card_declares_columns_and_no_counts(built):
    manifest = Manifest.read(built)
    settled, changing = (metadata(render_card(manifest, built / "sources.parquet", settled=s)) for s in (True, False))
    assert [info.keys() for info in changing["dataset_info"]] == [{"config_name", "features"}] * 4
    assert changing["configs"][0]["description"] != settled["configs"][0]["description"]


@pytest.mark.parametrize(
    "rows, category", [(999, "n<1K"), (1000, "1K<n<10K"), (2_240_231, "1M<n<10M"), (10**12, "n>1T")]
)
def test_size_categories(built, rows, category):
    manifest = Manifest.read(built)
    manifest.shards = [manifest.shards[0].model_copy(update={"rows": rows})]
    assert metadata(render_card(manifest, built / "sources.parquet"))["size_categories"] == [category]


def test_stricter_sources_and_models_are_pointed_out(reelset, dataset):
    annotate(dataset, license="cc-by-nc-4.0")
    set_sources(dataset, source=["a.mp4", "https://example.org/b", "c.mp4"], license=["CC0", "CC BY-NC 4.0", None])
    notices = "\n".join(edit_card(dataset, {"license": "CC BY 4.0"}))
    assert "1 source video under CC BY-NC 4.0 (non-commercial use only), such as https://example.org/b" in notices
    assert "No licence is recorded for 1 source video" in notices
    assert "lab/captioner is for non-commercial use only" in notices
    assert ["CC BY-NC 4.0", NON_COMMERCIAL, "1", "<https://example.org/b>"] in table_rows(card_of(dataset))
    assert metadata(card_of(dataset))["license"] == "cc-by-4.0"

    assert "commercial" not in "".join(edit_card(dataset, {"license": "cc-by-nc-4.0"}))
    assert "stricter" not in card_of(dataset)
    assert "cc-by-3.0 or cc-by-4.0?" in reelset("card", dataset, "--license", "CC-BY", ok=False)


@pytest.mark.parametrize(
    "source, dataset_license, expected",
    [
        ("CC-BY-3.0 (the work)", "cc-by-4.0", []),
        ("CC-BY-3.0", "cc0-1.0", [ATTRIBUTION]),
        ("Creative Commons Attribution license (reuse allowed)", "mit", []),
        ("https://creativecommons.org/licenses/by-nc-sa/4.0/", "cc-by-4.0", [NON_COMMERCIAL, SHARE_ALIKE]),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "", []),
        ("by-nc-nd", "cc-by-nc-4.0", [NO_DERIVATIVES]),
        ("Attribution-NonCommercial-ShareAlike", "cc-by-nc-sa-4.0", []),
        ("Standard YouTube License", "cc-by-nc-nd-4.0", [RESERVED]),
        ("Our lab's terms", "other", [UNRECOGNISED]),
        ("qwen-research", "cc-by-4.0", [NON_COMMERCIAL]),
        ("Lab Terms", "lab-terms", []),
    ],
)
def test_which_terms_are_stricter(source, dataset_license, expected):
    assert stricter(source, dataset_license) == expected


def test_the_card_stays_small_for_many_sources(built, tmp_path):
    count = 200_000
    names = [f"https://example.org/{number}" for number in range(count)]
    licenses = ["CC0"] * (count - 1) + ["CC-BY-ND-4.0"]
    table = pa.table({"source": names, "collection": names, "license": licenses, "duration": [18.0] * count})
    pq.write_table(table, tmp_path / "sources.parquet")
    card = render_card(Manifest.read(built), tmp_path / "sources.parquet")
    assert len(card) < len(card_of(built)) + 4000
    assert "200,000 videos (1,000.0 hours)" in card and f"<{names[-1]}>" in card


def test_rendering_imports_no_heavy_library(built):
    code = (
        "import sys, pathlib; from reelset.cards import render_card; from reelset.loaders.manifest import Manifest;"
        f"p = pathlib.Path({str(built)!r}); render_card(Manifest.read(p), p / 'sources.parquet');"
        "print({'huggingface_hub', 'pandas', 'datasets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
