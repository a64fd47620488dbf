"""The manual's snippets run, and its links and keys are real."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from reelset.builder import build, load_recipe
from reelset.builder.recipe import _KEYS, _checked
from reelset.cli.main import main
from support.cards import annotate
from support.hub import running_hub

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# The snippets are written for a real dataset. These make them fit the tests' small one.
SMALLER = {
    "me/": "owner/",
    "10_000": "3",
    "range(10)": "range(1)",
    "loader.epoch, 10": "loader.epoch, 2",
    "num_workers=8": "num_workers=0",
    '">=", 720': '">=", 90',
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@by_page
def test_commands_and_their_options_exist(page):
    for block in blocks(page, "sh"):
        for found in re.finditer(r"\breelset(?:\.cli)? ([a-z].*)", block.replace("\\\n", " ")):
            line = found[1].removesuffix('"') if found[1].count('"') % 2 else found[1]
            command, words = main, shlex.split(line, comments=True)
            while isinstance(command, click.Group):
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, line
            options, _, _ = command.make_parser(click.Context(command)).parse_args(words)
            for setting in options.get("settings", ()):
                _checked(setting.partition("=")[0])


@by_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_recipe_key_is_explained(tmp_path):
    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in _KEYS if not re.search(rf"[`.]{key.rpartition('.')[2]}\b", manual)] == []
    (tmp_path / "recipe.yaml").write_text(*blocks(ROOT / "docs" / "recipes.md", "yaml"))
    assert load_recipe(tmp_path / "recipe.yaml").extract.video.short_side == 256


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_snippets_run(page, videos, built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(videos, "videos")
    if page.name == "formats.md":
        build(videos, "out", format="webdataset", captions=False)
    else:
        shutil.copytree(built, "out")
    annotate(tmp_path / "out")
    names = {}
    with running_hub(tmp_path / "hub") as hub:
        if page.name != "publishing.md":
            hub.add("owner/my-set", tmp_path / "out")
        for code in blocks(page, "python"):
            if "from_pretrained" not in code:  # tests/loaders runs that one with a small model
                for large, small in SMALLER.items():
                    code = code.replace(large, small)
                exec(compile(code, page.name, "exec"), names)
    assert set(names) - {"__builtins__"}
