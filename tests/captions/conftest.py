from functools import cache

import pytest

from reelset.builder.captions import profiles
from support.chat_server import running_chat_server


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(profiles, "gpu_gib", lambda: 0)


@pytest.fixture
def server():
    with running_chat_server() as running:
        yield running


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny model, by its name in `support.tiny_models`."""
    from support.tiny_models import save

    return cache(lambda name, seed=0: save(name, tmp_path_factory.mktemp("model") / name, seed))
