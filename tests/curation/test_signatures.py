"""Hashing and comparing, on made-up signatures."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder.duplicates import finder, hashes, index
from reelset.builder.duplicates.agreement import agreement
from reelset.builder.duplicates.rows import seconds
from reelset.builder.duplicates.signature import BANDS, GRID, RATE, Signature
from reelset.builder.duplicates.store import Store

seeds = st.integers(0, 2**32)


def signature(seed, steps, start=0, noise=0, sound_seed=None):
    """`start` is in quarters of a step."""

    def track(seed, width, spread):
        knots = np.random.default_rng([seed, width]).standard_normal((200, width))
        values = spread * cv2.resize(knots, (width, 2400), interpolation=cv2.INTER_CUBIC)[start::4][:steps]
        return (values + np.random.default_rng(start).normal(120, noise, values.shape)).clip(1, 255).astype(np.uint8)

    return Signature(track(seed, GRID**2, 25), track(seed if sound_seed is None else sound_seed, BANDS, 10), 1)


def originals(videos):
    with Store(Path("none")) as store:
        found, search = {}, finder.Finder(store, (), {id: lambda id=id: videos[id] for id in videos}, {}, False)
        for id, copies, own in search.check_all(videos):
            found[id] = {copy.of for copy in copies}
            if not copies:
                search.admit(id, own)
    return found


def test_hashes_are_those_that_stored_datasets_hold():
    with Store(Path(__file__).parents[1] / "project" / "format-1" / "parquet") as store:
        ((id, stored),) = store.hashes(store.places)
        batch = hashes.hashes_of([store.signature(id)])
    assert batch.values[batch.held].tolist() == stored.values.tolist() != []
    assert batch.steps[batch.held].tolist() == stored.steps.tolist()


@given(seeds, st.lists(st.integers(0, 90), min_size=1, max_size=5), st.integers(1, 40), st.booleans())
def test_hashes_depend_on_no_neighbour_or_block(seed, lengths, block, stills):
    videos = [signature(seed + at, steps) for at, steps in enumerate(lengths)]
    alone = [hashes.hashes_of([each], stills) for each in videos]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashes, "_BLOCK", block)
        together = hashes.hashes_of(videos, stills)
    for name in ("values", "steps", "held"):
        assert getattr(together, name).tolist() == [value for each in alone for value in getattr(each, name).tolist()]


@given(seeds, st.integers(4, 40), st.integers(4, 40), st.integers(0, 60), st.integers(0, 20))
def test_it_does_not_matter_which_of_two_videos_came_first(seed, steps, other_steps, start, noise):
    a, b = signature(seed, steps), signature(seed, other_steps, start, noise)
    forth, back = agreement(a, b, -(start // 4)), agreement(b, a, start // 4)
    assert len(forth) == len(back) and seconds(forth) == pytest.approx(seconds(back), abs=1 / RATE)


@given(seeds, st.integers(12, 60), st.integers(0, 800), st.sampled_from([1, 100, 4096]), st.booleans())
def test_a_trimmed_copy_is_found_in_either_order_and_any_batch(seed, steps, start, together, by_faiss):
    whole, part, song = signature(seed, 300), signature(seed, steps, start, 1), signature(seed + 1, 40, sound_seed=seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finder, "TOGETHER", together)
        patch.setattr(index, "SORTED", 0 if by_faiss else 10**6)
        assert originals({"a": whole, "song": song, "b": part, "c": part}) == {
            "a": set(),
            "song": set(),
            "b": {"a"},
            "c": {"a"},
        }
        assert originals({"b": part, "a": whole}) == {"b": set(), "a": {"b"}}


def test_a_song_does_not_prove_a_brief_likeness_of_pictures():
    one, other = signature(1, 40), signature(2, 40, sound_seed=1)
    other.picture[:10] = one.picture[:10]
    assert agreement(one, other, 0) == []
    other.picture[:24] = one.picture[:24]
    assert seconds(agreement(one, other, 0)) == pytest.approx(6, abs=0.5)


def test_one_long_video_needs_no_index_library():
    program = """
import sys, numpy as np
from reelset.builder.duplicates.library import Library, Signature
long = Signature(*(np.random.default_rng(0).integers(1, 255, (99_000, width), np.uint8) for width in (64, 32)), 1)
((_, _, hashes),) = (library := Library(None)).find([{"a": long}], False)
library.add("a", hashes)
assert library.size > 50_000 and "faiss" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
