"""The extras of pyproject.toml, and what to say when one is missing."""

from importlib.util import find_spec

from reelset.loaders.errors import ReelsetError

# Each extra's packages, by the module that they give.
EXTRAS = {"s3": {"s3fs": "s3fs"}}


def remedy(extra: str) -> str:
    return f'Run `pip install {" ".join(EXTRAS[extra].values())}`, or `pip install ".[{extra}]"` in a clone of reelset.'


def is_installed(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra]))


def require(extra: str) -> None:
    if not is_installed(extra):
        raise ReelsetError(f"This needs reelset's `{extra}` extra. {remedy(extra)}")
