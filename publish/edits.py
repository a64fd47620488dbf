"""Keeping both the edits made to a folder's card and those made to the published card on the Hub."""

from collections.abc import Mapping
from typing import Any

from reelset.cards.document import Additions, digest
from reelset.loaders.errors import ReelsetError

_NAMES = {"fields": "the field {!r}", "text": "the text after the section {!r}", "sections": "the section {!r}"}


def digests(additions: Additions) -> dict[str, str]:
    return {f"{kind}.{key}": digest(value) for kind in _NAMES for key, value in getattr(additions, kind).items()}


def merged(local: Additions, remote: Additions, base: Mapping[str, str], repo_id: str) -> Additions:
    """Each addition from the side that changed it. `base` holds the `digests` of the folder's at the last upload."""
    here, there = digests(local), digests(remote)
    result: dict[str, dict[str, Any]] = {kind: {} for kind in _NAMES}
    for kind, name in _NAMES.items():
        for key in getattr(local, kind) | getattr(remote, kind):
            ours, theirs, before = (each.get(f"{kind}.{key}") for each in (here, there, base))
            if ours != before and theirs not in (before, ours):
                raise ReelsetError(
                    f"The folder's card and the card of {repo_id} both changed {name.format(key)}. "
                    "Make the two agree, or add --overwrite-card to publish the folder's."
                )
            if key in (side := getattr(remote if ours == before else local, kind)):
                result[kind][key] = side[key]
    return Additions(**result)
