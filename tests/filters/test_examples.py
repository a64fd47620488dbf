"""The examples of dropped rows: few, the same in any order, and gone with a video that is removed."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from reelset.builder.filters.examples import MOST, Examples
from reelset.builder.filters.page import dropped


def kept(orders):
    with tempfile.TemporaryDirectory() as work:
        for order in orders:
            worker = Examples(Path(work))
            for number in order:
                worker.offer("frame", "a/reason", f"row-{number}", lambda: {"video_id": "video"})
        return [(config, reason, row["id"]) for config, reason, row in Examples(Path(work)).read()]


@given(st.permutations(range(60)), st.integers(0, 60))
def test_the_sample_is_bounded_and_does_not_depend_on_order_or_repeats(order, stop):
    sample = kept([order[:stop], order[stop // 2 :]])
    assert sample == kept([range(60)])
    assert [each[:2] for each in sample] == [("frame", "a/reason")] * MOST


def test_the_page_replaces_no_other_kind_of_file(reelset, dataset):
    before = (card := dataset / "README.md").read_bytes()
    assert ".html" in reelset("dropped", dataset, "-o", card, ok=False) and card.read_bytes() == before


def test_a_removed_video_leaves_no_example(reelset, videos, tmp_path):
    reelset("build", videos, "-o", out := tmp_path / "out", "--no-captions", "--set=extract.filters.min_sharpness=1")

    def sources():
        return {row["source"] for *_, row in Examples(out / ".reelset").read()}

    assert sources() == {"one.mp4", "two.mp4", "three.mp4"}
    reelset("remove", out, "two.mp4")
    assert sources() == {"one.mp4", "three.mp4"}

    shutil.rmtree(out / ".reelset")
    assert "There are no examples here" in reelset("dropped", out, "-o", tmp_path / "page.html")
    assert any(kind.reason == "blurred" and kind.rows for kind in dropped(out))
