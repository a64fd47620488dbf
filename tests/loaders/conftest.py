import pytest
import torch

from support.hub import running_hub
from support.synthetic import FORMATS, write_varied


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """One dataset in each format. Read only."""
    return {format: write_varied(tmp_path_factory.mktemp(format), format) for format in FORMATS}


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads spend minutes waiting for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def hub(tmp_path):
    with running_hub(tmp_path) as hub:
        yield hub
