"""Cuts, fades and dissolves end a scene. Flashes and fast pans do not."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder import load_recipe, status
from reelset.builder.cuts import lead_in, mark_cuts
from reelset.builder.extract.borders import Borders
from reelset.builder.media.reader import Reader
from reelset.builder.media.source import Source
from support.photographs import drifting, mixed, photograph
from support.render import render
from support.rows import rows

one, other = partial(drifting, "astronaut"), partial(drifting, "coffee")


def cut(time):
    return one(time) if time < 3 else other(time)


def fade(colour, seconds, time):
    return mixed(cut(time), colour, 1 - abs(time - 3) / (seconds / 2))


def dissolve(seconds, time):
    return mixed(one(time), other(time), (time - 3) / seconds + 0.5)


def flash(seconds, time):
    return mixed(one(time), 255, 1 - (time - 3) / seconds if time >= 3 else 0)


def pan(time):
    left = round(120 * (1 - np.cos(np.pi * np.clip((time - 2.8) / 0.4, 0, 1))) + 4 * time)
    return photograph("coffee")[90:180, left : left + 160]


def title(time):
    image = photograph("rocket", (160, 90))
    lettered = cv2.putText(image.copy(), "TITLE", (10, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.6, (255, 255, 255), 8)
    return mixed(image, lettered, time - 2.5)


# Each has its event at 3 s. The number is how far from there the cut may lie, or None for no cut.
CASES = {
    "cut": (cut, 0),
    "dark cut": (lambda time: cut(time) // 5, 0),
    "cut between bars": (lambda time: np.pad(cut(time)[:, 55:105], ((0, 0), (55, 55), (0, 0))), 0),
    "fade to black": (partial(fade, 0, 1), 0.5),
    "slow fade to black": (partial(fade, 0, 3), 1),
    "fade to white": (partial(fade, 255, 1), 0.5),
    "quick dissolve": (partial(dissolve, 0.4), 0.2),
    "dissolve": (partial(dissolve, 1), 0.5),
    "slow dissolve": (partial(dissolve, 2), 1),
    "flash": (partial(flash, 0.03), None),
    "dying flash": (partial(flash, 0.2), None),
    "swelling flash": (lambda time: mixed(one(time), 255, 1 - abs(time - 3) / 0.08), None),
    "title": (title, None),
    "pan": (pan, None),
    "lamp": (lambda time: mixed(one(time), 0, 0.15 * (time >= 3)), None),
}


def paint(picture, _number, _scene, time, _size):
    return picture(time)


def film(path, picture, seconds=6, **options):
    return render(path, (seconds,), size=(160, 90), paint=partial(paint, picture), sound=None, **options)


@pytest.fixture(scope="module")
def out(reelset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuts") / "in"
    for name, (picture, _) in CASES.items():
        film(folder / f"{name}.mp4", picture, gop=1000)
    film(folder / "60.mp4", CASES["dissolve"][0], fps=60)
    film(folder / "key.mp4", CASES["fade to black"][0], gop=74)
    film(folder / "glimpse.mp4", lambda time: drifting("chelsea", time) if 2.6 <= time < 3 else cut(time))
    film(folder / "pause.mp4", lambda time: mixed(cut(time), 0, 3 - 2 * abs(time - 3)))
    options = "--no-captions", "--no-curation", "--configs=video", "--set=extract.video.min_motion=0"
    reelset("build", folder, "-o", folder.parent / "out", *options)
    return folder.parent / "out"


def starts(out, name):
    return [row["start"] for row in rows(out, "video", f"{name}.mp4")]


@pytest.mark.parametrize("name", CASES)
def test_where_scenes_end(out, name):
    leeway = CASES[name][1]
    assert starts(out, name) == ([0] if leeway is None else [0, pytest.approx(3, abs=leeway + 0.001)])


def test_the_frame_rate_does_not_matter(out):
    assert starts(out, "60") == pytest.approx(starts(out, "dissolve"), abs=0.25)


def test_a_fade_is_cut_on_a_keyframe_that_is_near(out):
    assert starts(out, "key") == [0, 2.96]


def test_a_long_blank_between_fades_is_in_neither_scene(out):
    assert starts(out, "pause") == pytest.approx([0, 2, 4], abs=0.15)


def test_a_shot_too_short_for_a_clip_is_in_no_other(out):
    assert [(row["start"], row["end"]) for row in rows(out, "video", "glimpse.mp4")] == [(0, 2.6), (3, 6)]
    assert status(out).dropped["video"] == {"too short": 1}


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    """A function that marks a video of many transitions from a checkpoint on, and what it gives from the start."""
    pictures = [CASES[name][0] for name in ("dissolve", "dying flash", "slow fade to black", "pan")]
    path = film(tmp_path_factory.mktemp("marks") / "a.mp4", lambda t: pictures[int(t // 4)](t % 4 + 1), 16, gop=7)
    recipe = load_recipe()

    def mark(resume):
        with Source(str(path), recipe.limits, lambda: None) as source:
            reader, scenes = Reader(source, source.picture), recipe.extract.scenes
            fed = reader.pictures(resume[0] - lead_in(scenes) if resume else 0)
            found = mark_cuts(fed, scenes, Borders(reader, 0, recipe.extract).inside, resume)
            return [(picture.time, picture.detector, picture.cut) for picture in found]

    return mark, mark(None)


@given(st.integers(0, 399))
def test_the_detector_resumes_at_any_picture(marks, number):
    mark, whole = marks
    assert sum(is_cut for *_, is_cut in whole) >= 5
    assert mark(whole[number][:2]) == whole[number:]
