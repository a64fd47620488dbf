"""What a published card knows that a folder's own card does not."""

from dataclasses import dataclass, field
from typing import Literal

# Who can read the files: the owner, those whom the owner accepts, all who accept the terms, or anyone.
Access = Literal["private", "manual", "auto", "public"]
GATES: tuple[Access, ...] = ("manual", "auto")


@dataclass(frozen=True)
class Release:
    repo_id: str
    access: Access
    hub: str  # the Hub's address
    year: int | None = None
    twin: str | None = None  # the repository that has the same rows without media
    twin_of: str | None = None  # on a twin: the repository that has the media
    base: dict[str, str] = field(default_factory=dict)  # digests of the folder's additions, to tell later edits by

    def url(self, repo_id: str | None = None) -> str:
        return f"{self.hub}/datasets/{repo_id or self.repo_id}"
