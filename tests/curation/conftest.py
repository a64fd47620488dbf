import shutil

import pytest

from reelset.builder import build
from support.footage import shoot, talking_head


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """Eight different films in two collections. Do not change them."""
    folder = tmp_path_factory.mktemp("films")
    for seed in range(8):
        shoot(folder / ("many" if seed < 6 else "few") / f"film{seed}.mp4", seed, 9)
    return folder


@pytest.fixture(scope="session")
def heads(tmp_path_factory):
    """Different moments of one talking head, with and without sound."""
    folder = tmp_path_factory.mktemp("heads")
    for seed in range(100, 116):
        seconds, sound = [2, 3, 5, 12][seed % 4], "aac" if seed < 108 else None
        shoot(folder / f"head{seed}.mp4", seed, seconds, scene=talking_head, sound=sound)
    return folder


@pytest.fixture(scope="session")
def film_set(films, tmp_path_factory):
    """`films` built, in several shards for each config. Do not change it."""
    folder = tmp_path_factory.mktemp("film-set") / "dataset"
    build(
        [films / "many", films / "few"],
        folder,
        captions=False,
        settings={"pack.shard_mb": 0.6, "extract.filters.min_sharpness": None},
    )
    return folder


@pytest.fixture
def own_set(film_set, tmp_path):
    return shutil.copytree(film_set, tmp_path / "dataset")
