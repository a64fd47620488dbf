import shutil

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from reelset.builder import build
from reelset.cli.main import main
from reelset.cli.startup import limit_hub_timeouts
from support.render import render

limit_hub_timeouts()  # before any test imports the Hub's client
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_datasets_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("datasets-cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_DATASETS_CACHE", str(cache))
        patch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
        import datasets

        patch.setattr(datasets.config, "HF_DATASETS_CACHE", cache)
        patch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        yield


@pytest.fixture(scope="session")
def reelset():
    """Run a command in this process and return what it printed. `ok=False` expects it to fail with a message."""

    def run(*args, ok=True, input=None):
        result = CliRunner().invoke(main, list(map(str, args)), input=input, catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result.stdout if ok else result.output

    return run


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Three videos of two scenes each, with sound. Do not change them."""
    folder = tmp_path_factory.mktemp("input") / "videos"
    for number, name in enumerate(["one.mp4", "two.mp4", "three.mp4"]):
        render(folder / name, (2.4, 1.6 + 0.4 * number), first=1001 * number)
    return folder


@pytest.fixture(scope="session")
def built(videos, tmp_path_factory):
    """`videos` built into all four configs, without captions. Do not change it."""
    folder = tmp_path_factory.mktemp("built") / "dataset"
    build(videos, folder, captions=False)
    return folder


@pytest.fixture
def dataset(built, tmp_path):
    """A private copy of `built`."""
    return shutil.copytree(built, tmp_path / "dataset")
