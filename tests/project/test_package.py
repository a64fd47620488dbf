"""What the package holds, and what it imports."""

import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import reelset.builder
from reelset.cli.main import main

ROOT = Path(__file__).parents[2]
LAYERS = ["loaders", "cards", "builder", "publish", "analysis", "cli"]
HEAVY = {"torch", "datasets", "transformers", "huggingface_hub", "pandas", "yt_dlp"}


def test_the_wheel_holds_every_module_and_template(tmp_path):
    for name in LAYERS:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"reelset/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    code = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("reelset/")} == expected


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    later = tuple(f"reelset.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} hides where it imports from"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                assert not [alias for alias in node.names if f"{prefix}{alias.name}".startswith(later)], path


def imported_by(*args, monkeypatch):
    """The top-level packages that a command and its workers import."""
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    said = subprocess.run([sys.executable, "-m", "reelset.cli", *args], capture_output=True, text=True, check=True)
    return {line.split("'")[1].partition(".")[0] for line in said.stderr.splitlines() if line.startswith("import '")}


def test_help_imports_no_library_but_click(monkeypatch):
    found = imported_by("--help", monkeypatch=monkeypatch)
    assert "click" in found and not found & {*HEAVY, "numpy", "pydantic", "pyarrow", "av"}


def test_a_build_without_captions_imports_nothing_heavy(videos, tmp_path, monkeypatch):
    found = imported_by("build", videos, "-o", tmp_path, "--no-captions", monkeypatch=monkeypatch)
    assert "av" in found and not found & HEAVY


def test_every_command_has_help_and_completes_in_the_shell(reelset, monkeypatch):
    for name in main.list_commands(None):
        assert f" {name} [OPTIONS]" in reelset(name, "--help")
    assert "Did you mean 'build'?" in reelset("buld", ok=False)
    for name, value in {"_REELSET_COMPLETE": "bash_complete", "COMP_WORDS": "reelset bu", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    said = subprocess.run([sys.executable, "-m", "reelset.cli"], capture_output=True, text=True)
    assert said.stdout == "plain,build\n"


def test_the_python_api_is_visible_to_notebooks():
    assert {"build", "caption", "subset"} <= set(dir(reelset.builder))
    api = ast.parse((ROOT / "builder" / "__init__.py").read_text())
    names = [node.asname for node in ast.walk(api) if isinstance(node, ast.alias)]
    assert names and all(callable(getattr(reelset.builder, name)) for name in names)
