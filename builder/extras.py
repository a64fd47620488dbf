"""The extras of pyproject.toml, and what to say when one is missing."""

from importlib.util import find_spec

from reelset.loaders.errors import ReelsetError

# Each extra's packages, by the module that they give.
EXTRAS = {"s3": {"s3fs": "s3fs"}}


def remedy(extra: str) -> str:
    return f'Run `pip install {" ".join(EXTRAS[extra].values())}`, or `pip install ".[{extra}]"` in a clone of reelset.'


def is_installed(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra]))


def require_for(address: str) -> None:
    if address.startswith(("s3://", "s3a://")) and not is_installed("s3"):
        raise ReelsetError(f"This needs reelset's `s3` extra. {remedy('s3')}")
