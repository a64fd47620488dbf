"""The default recipe drops stills that are blurred, plain or covered in text, and keeps their look-alikes."""

import re
from base64 import b64decode
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder import status
from reelset.builder.filters.examples import MOST
from reelset.builder.filters.stills import still_scores
from support.photographs import SIZE, logo, out_of_focus, photograph, shaken, shallow, titled, wall, with_sign, written
from support.render import render
from support.rows import contents, rows

PAIRS = "audio-image-text"
CASES = {
    "sharp": (lambda: photograph("astronaut"), None),
    "night": (lambda: photograph("coffee") // 6, None),
    "a cat at night": (lambda: photograph("chelsea") // 6, None),
    "dusk": (lambda: photograph("rocket") // 3, None),
    "shallow focus": (lambda: shallow(photograph("chelsea")), None),
    "subtitles": (lambda: written(photograph("rocket"), [230, 255]), None),
    "a cat's eyes": (lambda: photograph("chelsea"), None),
    "a sign": (lambda: with_sign(photograph("astronaut")), None),
    "subtitles under round eyes": (lambda: written(photograph("chelsea"), [230, 255]), None),
    "a small subject on a wall": (lambda: wall(100), None),
    "grass": (lambda: photograph("grass"), None),
    "gravel": (lambda: photograph("gravel"), None),
    "bricks": (lambda: photograph("brick"), None),
    "out of focus": (lambda: out_of_focus(photograph("astronaut")), "blurred"),
    "shaken": (lambda: shaken(photograph("coffee")), "blurred"),
    "blurred but for a strip": (
        lambda: np.hstack([shaken(photograph("coffee"))[:, :440], photograph("coffee")[:, 440:]]),
        "blurred",
    ),
    "<b>green": (lambda: written(np.full((270, 480, 3), (40, 160, 90), np.uint8), [255]), "plain colour"),
    "gradient": (
        lambda: written(np.linspace(90, 140, 270, dtype=np.uint8).repeat(480 * 3).reshape(270, 480, 3), [255]),
        "plain colour",
    ),
    "a speck on a wall": (lambda: wall(30), "plain colour"),
    "dark grain": (lambda: np.random.default_rng(0).integers(36, 44, (270, 480, 3), np.uint8), "plain colour"),
    "faded": (lambda: photograph("astronaut") // 12 + 120, "plain colour"),
    "logo": (logo, "covered in text"),
    "credits": (lambda: written(photograph("rocket"), range(30, 250, 24)), "covered in text"),
    "title": (lambda: titled(photograph("grass") // 2), "covered in text"),
    "slide": (lambda: written(np.full((270, 480, 3), 240, np.uint8), range(60, 220, 30), (0, 0, 0)), "covered in text"),
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills") / "in"
    for name, (make, _) in CASES.items():
        render(folder / f"{name}.mp4", (1.4,), fps=5, size=SIZE, paint=partial(lambda image, *_: image, make()))
    return folder


@pytest.fixture(scope="module")
def curated(reelset, sources):
    reelset("build", sources, "-o", out := sources.parent / "out", "--no-captions", "--set=pack.duplicates.drop=false")
    return out


@pytest.fixture(scope="module")
def uncurated(reelset, sources):
    reelset("build", sources, "-o", out := sources.parent / "all", "--no-captions", "--no-curation")
    return out


@pytest.mark.parametrize("config", [PAIRS, "frame"])
def test_bad_stills_are_dropped_and_counted(curated, config):
    assert {row["source"] for row in rows(curated, config)} == {f"{n}.mp4" for n, (_, why) in CASES.items() if not why}
    assert status(curated).dropped[config] == {"blurred": 3, "plain colour": 5, "covered in text": 4}


def test_no_curation_keeps_them_and_changes_no_other_row(curated, uncurated):
    assert len(rows(uncurated, "frame")) == len(rows(uncurated, PAIRS)) == len(CASES)
    assert set(contents(curated)) < set(contents(uncurated))


def test_scores_are_columns_that_tell_the_cases_apart(uncurated):
    from datasets import load_dataset

    frames = load_dataset(str(uncurated), "frame", split="train").remove_columns("image")
    found = {row["source"].removesuffix(".mp4"): row for row in frames}
    assert found["sharp"]["sharpness"] > 2 * found["out of focus"]["sharpness"]
    assert found["<b>green"]["plain_colour"] > 0.95 > 0.3 > found["sharp"]["plain_colour"]
    assert found["credits"]["text_cover"] > 0.25 > found["subtitles"]["text_cover"] > found["sharp"]["text_cover"]
    assert found["night"]["brightness"] < 0.1 < 0.85 < found["slide"]["brightness"]


def test_the_page_shows_what_each_filter_dropped(reelset, curated, uncurated, tmp_path):
    page = tmp_path / "page.html"
    assert re.search(r"frame +3 +3  blurred", reelset("dropped", curated, "-o", page))
    sections = {part.split("</h2>")[0].split(">")[1]: part for part in page.read_text().split("<h2")[1:]}
    shown = {b64decode(data) for data in re.findall(r'image/jpeg;base64,([^"]*)', sections["frame: blurred"])}
    blurred = [row for row in rows(uncurated, "frame") if CASES[row["source"][:-4]][1] == "blurred"]
    assert shown == {row["image"]["bytes"] for row in blurred}
    assert "&lt;b&gt;green.mp4" in sections["frame: plain colour"]
    assert "<audio" in sections[f"{PAIRS}: blurred"]
    assert sections["video: static"].count("<img") == MOST < len(CASES)


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
def test_a_centre_square_is_as_sharp_as_the_picture_that_it_is_cut_from(name):
    whole = cv2.GaussianBlur(photograph(name), (0, 0), 1.5)
    square = cv2.resize(whole[:, 105:375], (512, 512), interpolation=cv2.INTER_CUBIC)
    assert still_scores(square, 270)["sharpness"] == pytest.approx(still_scores(whole)["sharpness"], rel=0.15)


@given(st.integers(1, 1500), st.integers(1, 1500), st.integers(0, 255), st.integers(1, 256))
def test_any_picture_has_scores_between_0_and_1(width, height, darkest, spread):
    noise = np.random.default_rng(0).integers(darkest, min(256, darkest + spread), (height, width, 3), np.uint8)
    assert all(0 <= score <= 1 for score in still_scores(noise).values())
