import pytest

from support.hub import running_hub
from support.synthetic import FORMATS, write_varied
from support.threads import single_threaded


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """One dataset in each format. Read only."""
    return {format: write_varied(tmp_path_factory.mktemp(format), format) for format in FORMATS}


@pytest.fixture(autouse=True)
def one_thread():
    with single_threaded():
        yield


@pytest.fixture
def hub(tmp_path):
    with running_hub(tmp_path) as hub:
        yield hub
