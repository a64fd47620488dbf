"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class ReelsetError(Exception):
    """A problem that the user can fix. The message names the cause, and needs no traceback."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The valid choice that looks most like a mistyped word."""
    return get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def check_count(name: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ReelsetError(f"`{name}` must be one whole number, {least} or more, not {value!r}.")
