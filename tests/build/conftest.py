import pytest

from support.render import render


@pytest.fixture(scope="module")
def build_all(reelset, tmp_path_factory):
    """Make files with `{name: maker(path)}`, build them in one run, and return the output folder."""

    def run(makers, *args):
        root = tmp_path_factory.mktemp("build")
        (root / "in").mkdir()
        for name, make in makers.items():
            make(root / "in" / name)
        reelset("build", root / "in", "-o", root / "out", "--no-captions", "--no-curation", *args)
        return root / "out"

    return run


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Long scenes, short ones and a burst of flashes, so that every consumer has state to carry."""
    scenes = (7.3, 2.2, 0.2, 0.3, 0.2, 0.3, 36, 1.7, 9)
    return render(tmp_path_factory.mktemp("long") / "long.mp4", scenes, first=5000, rate=16_000, layout="mono", gop=70)
