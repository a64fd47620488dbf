"""Version tags. A tag never moves, so that a version that someone cited stays what it was."""

import re

from reelset.loaders.errors import ReelsetError
from reelset.publish.repository import Repository


def check_name(tag: str) -> None:
    if not re.fullmatch(r"\w+([.-]\w+)*", tag, re.ASCII) or tag in ("main", "HEAD") or tag.endswith(".lock"):
        raise ReelsetError(f"{tag!r} cannot name a version. Use letters, digits, '.' and '-', such as v1.0.")


def check_free(repo: Repository, tag: str, unchanged_head: str | None) -> None:
    """Refuse a tag that names anything but the commit that is about to be published again."""
    if tag in repo.tags() and repo.commit_of(tag) != unchanged_head:
        raise ReelsetError(f"{repo.id} already has a version {tag}, with other contents. Choose another --tag.")


def tag_version(repo: Repository, commit: str, tag: str | None = None) -> str:
    """Tag the commit. By default it keeps a tag that it has, or gets the next of v1, v2 and so on."""
    if tag is None:
        tags = sorted(repo.tags(), key=lambda name: (_number(name), name), reverse=True)
        tag = next((name for name in tags if repo.commit_of(name) == commit), None)
        if tag:
            return tag
        tag = f"v{max(map(_number, tags), default=0) + 1}"
    repo.call(repo.api.create_tag, tag=tag, revision=commit, exist_ok=True)
    return tag


def _number(tag: str) -> int:
    return int(found[1]) if (found := re.match(r"v(\d+)", tag)) else 0
