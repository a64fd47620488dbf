"""Arguments of the form `NAME,key=value,key=value`."""

import re
from collections.abc import Sequence

from reelset.loaders.errors import ReelsetError, nearest


def parse(text: str, keys: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A value may hold commas, as prompts do."""
    name, *rest = re.split(r"(?:^|,)\s*(\w+)=", text)
    values = {key: value.strip() for key, value in zip(rest[::2], rest[1::2], strict=True)}
    if unknown := [key for key in values if key not in keys]:
        raise ReelsetError(
            f"{text!r} has the unknown key {unknown[0]!r}. Did you mean {nearest(unknown[0], keys)!r}? "
            f"The keys are {', '.join(keys)}."
        )
    return name.strip(), values
