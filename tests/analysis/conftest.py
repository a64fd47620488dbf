import json
import shutil

import pytest

from support.lessons import build_lessons
from support.threads import single_threaded


@pytest.fixture(scope="session")
def figures(reelset):
    """What `report --json` prints."""
    return lambda *args: json.loads(reelset("report", *args, "--json"))


@pytest.fixture(scope="session")
def lessons(tmp_path_factory):
    """A captioned dataset that can be learnt, with a test split. Do not change it."""
    return build_lessons(tmp_path_factory.mktemp("lessons"), 20)


@pytest.fixture
def one_thread():
    with single_threaded():
        yield


@pytest.fixture(scope="session")
def study(reelset, lessons, tmp_path_factory):
    """Train on the lessons, and return the results with their `folder`."""

    @single_threaded()
    def run(*args, folder=None, samples=3200):
        folder = folder or tmp_path_factory.mktemp("study")
        quick = "--seeds", 1, "--batch-size", 32, "--samples", samples, "--workers", 0
        return json.loads(reelset("evaluate", "train", lessons, "-o", folder, *quick, *args, "--json")) | {
            "folder": folder
        }

    return run


@pytest.fixture(scope="session")
def on_frames(study):
    return study()


@pytest.fixture(scope="session")
def clip(on_frames):
    """The folder of a CLIP that knows the lessons."""
    return next(on_frames["folder"].glob("*/model"))


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Open a file offline. The test fails if the page logs an error, opens a dialog or asks for anything else."""
    context, trouble = chromium.new_context(offline=True), []

    def open_page(file, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(("data:", file.as_uri())) or trouble.append(sent.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert not trouble
