import shutil
import time
import warnings

import pytest

from support.cards import annotate
from support.hub import running_hub


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_hub(tmp_path_factory.mktemp("hub")) as hub:
        yield hub


@pytest.fixture(autouse=True)
def hub(server):
    server.reset()
    return server


@pytest.fixture(autouse=True)
def quiet_client():
    """huggingface_hub uploads through a deprecated argument of its HTTP library."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Use 'content=", DeprecationWarning)
        yield


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the clients asked for. None is really taken."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.fixture(scope="session")
def captioned(built, tmp_path_factory):
    folder = shutil.copytree(built, tmp_path_factory.mktemp("captioned") / "dataset")
    annotate(folder)
    return folder


@pytest.fixture
def ready(captioned, tmp_path):
    """A private copy of a captioned dataset."""
    return shutil.copytree(captioned, tmp_path / "ready")
