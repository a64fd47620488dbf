"""The report and the audit in real Chromium, and what they leave in the card."""

import json
import shutil
import subprocess
import sys

import pytest
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

from reelset.analysis.marks import wilson
from reelset.builder import build
from support.hub import running_hub
from support.lessons import write_captions
from support.render import render
from support.rows import rows
from support.synthetic import row, write_dataset

HOSTILE = "</p></script><script>alert(1)</script><img src=http://127.0.0.1:9/x onerror=alert(2)> {{7*7}} $\\x$ \"'&amp;"
NAME = "<img src=x onerror=alert(3)> $a_$ |.mp4"
PLAY = """async (player) => {
    player.muted = true;
    await player.play();
    await new Promise((done) => player.addEventListener("timeupdate", () => player.currentTime > 0 && done()));
    return [player.duration, player.videoWidth ?? null, player.webkitAudioDecodedByteCount];
}"""


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A build whose captions, file name and collection are markup, and that had a bad source and a duplicate."""
    videos = tmp_path_factory.mktemp("pages") / "<b>$x^$ videos"
    render(videos / NAME, (2.4, 1.6))
    shutil.copy(render(videos / "plain.mp4", (2, 2), first=1001), videos / "same.mp4")
    (videos / "broken.mp4").write_bytes(b"no video" * 100)
    build(videos, folder := videos.with_name("<i>set"), captions=False, curation=False)
    return write_captions(folder, lambda _, row: HOSTILE if row["source"] == NAME else "A calm Café.", "<u>model")


@pytest.fixture
def copy(hostile, tmp_path):
    return shutil.copytree(hostile, tmp_path / "set")


@pytest.fixture(scope="module")
def report_page(reelset, hostile, tmp_path_factory):
    page = tmp_path_factory.mktemp("report") / "report.html"
    page.with_name("classes.txt").write_text("calm\n<script>alert(4)</script>\n")
    reelset("report", hostile, "-o", page, "--no-card", "--classes", page.with_name("classes.txt"))
    return page


def test_media_plays_and_text_stays_text(visit, report_page, hostile):
    page = visit(report_page)
    assert page.inner_text("h1") == "<i>set" and str(hostile.parent) not in report_page.read_text()
    assert page.locator("script").count() == 1
    assert set(page.locator(".caption").all_text_contents()) == {HOSTILE, "A calm Café."}
    assert NAME in page.locator(".origin bdi").all_text_contents()
    assert all(text in page.inner_text("main") for text in ("<b>$x^$ videos", "<u>model", "identical to another"))
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    for config, tag in ("audio-image-text", "audio"), ("audio", "audio"), ("video", "video"):
        own = rows(hostile, config)
        assert page.locator(f"[data-config='{config}'] .tile").count() == len(own)
        seconds, width, heard = page.locator(f"[data-config='{config}'] [data-id='{own[0]['id']}'] {tag}").evaluate(
            PLAY
        )
        assert seconds == pytest.approx(own[0]["end"] - own[0]["start"], abs=0.2) and heard > 0
        assert width == (160 if tag == "video" else None)


def test_search_and_narrow_screens(visit, report_page, hostile):
    page = visit(report_page, width=340)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.fill("#search", "CAFE calm")
    assert set(page.locator(".caption:visible").all_text_contents()) == {"A calm Café."}
    page.select_option("#only", "video")
    assert page.locator(".tile:visible").count() == len(rows(hostile, "video", "plain.mp4")) == 2
    page.fill("#search", "nothing says this")
    assert page.inner_text("#found").startswith("0 of")


def test_the_funnel_adds_up(figures, reelset, hostile):
    found, status = figures(hostile), json.loads(reelset("status", hostile, "--json"))
    assert (found["funnel"]["sources"], found["funnel"]["videos"]) == (4, 2)
    assert sorted(reason.partition(":")[0] for reason in found["funnel"]["lost"]) == ["failed", "identical to another"]
    assert {name: own["dropped"] for name, own in found["configs"].items()} == status["dropped"]
    assert {name: own["rows"] for name, own in found["configs"].items()} == status["rows"]


def test_sixty_random_rows_and_both_ends_of_each_score(reelset, visit, tmp_path):
    frames = [row("frame", number // 9, number, sharp=float(number)) for number in range(150)]
    frames[70]["image"] = {"bytes": b"damaged", "path": "x.jpg"}
    frames[70]["sharp"] = 1000.0
    shards = [("frame", "train", frames[:100]), ("frame", "test", frames[100:])]
    folder = write_dataset(tmp_path / "set", "parquet", shards, extra={"sharp": "float64"})
    shown = []
    for seed in 0, 1:
        reelset("report", folder, "-o", file := tmp_path / f"{seed}.html", "--seed", seed, "--no-card")
        page = visit(file)
        shown.append(
            {int(id.partition("_")[2]) for id in page.locator(".tile").evaluate_all("a => a.map(t => t.dataset.id)")}
        )
    assert len(shown[0]) == 60 and shown[0] != shown[1] and 10 < sum(number >= 100 for number in shown[0]) < 30
    assert page.locator(".example p:last-child").all_text_contents() == [
        "0",
        "1",
        "2",
        "3",
        "1,000",
        "149",
        "148",
        "147",
    ]
    assert "cannot be decoded" in page.inner_text(".score")


def test_the_plots_go_into_the_card_and_the_dataset_stays_whole(reelset, copy, tmp_path):
    before = (copy / "README.md").read_text()
    reelset("report", copy, "--json")
    assert (copy / "README.md").read_text() == before
    reelset("report", copy, "-o", tmp_path / "page.html", "--gallery", 0)
    write_captions(copy, lambda *_: "Packed again.", "another")
    assert (copy / "README.md").read_text().count("](analysis/plots.png)") == 1
    assert Image.open(copy / "analysis/plots.png").width > 1000
    reelset("verify", copy)
    assert len(load_dataset(str(copy), "frame", split="train")) == len(rows(copy, "frame"))


def test_an_audit_from_the_page_to_the_card_and_the_hub(reelset, figures, visit, copy, tmp_path):
    reelset("audit", copy, "-o", file := tmp_path / "audit.html", "--configs", "video", "frame", "--rows", 3)
    page = visit(file)
    assert page.locator(".item:visible video").evaluate(PLAY)[1] == 160
    assert page.locator(".item:visible .caption").text_content() in (HOSTILE, "A calm Café.")
    page.click("button[value='major error']")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("1")  # a change of mind
    page.keyboard.press("2")
    page.reload()
    assert (page.inner_text("#place"), page.inner_text("#done")) == ("3 of 6 · video", "2 marked")
    for key in "13":
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(marks := tmp_path / "marks.json")

    assert "66.7% (20.8% to 93.9%)" in reelset("audit", copy, "--marks", marks, "--marks", marks)
    assert "| video | &lt;u&gt;model | 3 | 66.7% (20.8% to 93.9%) | 33.3%" in (copy / "README.md").read_text()
    reelset("verify", copy)
    with running_hub(tmp_path) as hub:
        reelset("publish", copy, "owner/set", "--license", "cc-by-4.0")
        assert "analysis/audit.json" in hub.repos["owner/set"].files()
        audits = {name: own["audit"] for name, own in figures("owner/set")["configs"].items()}
        assert "is not one" in reelset("audit", "owner/set", "--marks", marks, ok=False)
    assert [rate["count"] for rate in audits["video"]["rates"].values()] == [2, 1, 0]
    assert (audits["frame"]["rates"]["major error"]["share"], audits["audio"]) == (1, None)

    write_captions(copy, lambda config, row: "New." if config == "frame" else row["text"], "another")
    reelset("report", copy, "-o", file, "--gallery", 0)
    page = visit(file)
    assert "66.7% (20.8% to 93.9%)" in page.inner_text("#video .audit")
    assert "Not counted: 1 mark" in page.inner_text("#frame .audit")
    assert "| frame |" not in (copy / "README.md").read_text().partition("## Audit")[2].partition("<!--")[0]


def test_an_open_twin_has_a_report_but_no_audit(reelset, visit, copy, tmp_path):
    with running_hub(tmp_path):
        reelset(
            "publish",
            copy,
            "owner/set",
            "--license",
            "cc-by-4.0",
            "--gated",
            "--open-twin",
            "owner/open",
            "--contact",
            "x",
        )
        reelset("report", "owner/open", "-o", tmp_path / "page.html")
        assert "holds no media" in reelset("audit", "owner/open", ok=False)
    page = visit(tmp_path / "page.html")
    assert page.locator(".caption").count() > 4 and page.locator("audio, video, img").count() == 0


@given(st.integers(1, 500).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total))))
def test_intervals_are_wilsons(counts):
    rate = wilson(*counts)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(*counts).proportion_ci(method="wilson")), abs=1e-9)


def test_mistakes_are_named_and_cost_nothing(reelset, copy, built, tmp_path):
    (marks := tmp_path / "marks.json").write_text(
        '{"marks": [{"config": "video", "id": "x", "caption": "0", "mark": "accurate"}]}'
    )
    before = {path: path.read_bytes() for path in copy.glob("*.*") if path.is_file()}
    for args, message in [
        (("report", copy, "-o", copy / "README.md"), "ends in .html"),
        (("report", tmp_path, "--json"), "no reelset.json"),
        (("report", copy, "--json", "--configs", "frames"), "Did you mean 'frame'"),
        (("report", copy, "--json", "--overlap", tmp_path / "none"), "There is no file"),
        (("audit", built, "-o", tmp_path / "a.html"), "no captions to audit"),
        (("audit", copy, "--marks", marks), "from another dataset"),
        (("audit", copy, "--marks", copy / "reelset.json"), "not a file of marks"),
    ]:
        assert message in reelset(*args, ok=False)
    assert before == {path: path.read_bytes() for path in before} and not (copy / "analysis").exists()
    shard = next(copy.glob("frame/*/*/*"))
    shard.write_bytes(bytes(shard.stat().st_size))
    assert f"Cannot read {shard.relative_to(copy)}" in reelset("report", copy, "--json", ok=False)


def test_a_report_without_captions_needs_no_heavy_library(dataset, tmp_path):
    code = "import sys, reelset.analysis as a; a.report(*sys.argv[1:]); print({'torch', 'datasets'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code, dataset, tmp_path / "a.html"], capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr
    assert "No row has a caption yet" in (tmp_path / "a.html").read_text()
