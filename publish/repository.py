"""One dataset repository on the Hub, as a logged-in user sees it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from huggingface_hub import HfApi, RepoFile, get_session, get_token, hf_hub_url
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, validate_repo_id

from reelset.cards.document import Card, parse
from reelset.cards.release import Access, Release
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, MANIFEST, Manifest
from reelset.publish.patience import LOG_IN, patiently


@dataclass(frozen=True)
class State:
    private: bool
    gate: Access | None
    head: str
    year: int | None

    @property
    def access(self) -> Access:
        return "private" if self.private else self.gate or "public"


@dataclass
class Contents:
    """What a repository holds at one commit."""

    files: dict[str, RepoFile]
    manifest: Manifest | None
    card: Card

    @property
    def release(self) -> Release | None:
        return Release(**self.card.record["release"]) if "release" in self.card.record else None


class Repository:
    def __init__(self, repo_id: str) -> None:
        try:
            validate_repo_id(repo_id)
            if not re.fullmatch(r"[\w.-]+/[\w.-]+", repo_id, re.ASCII):
                raise HFValidationError
        except HFValidationError:
            raise ReelsetError(
                f"{repo_id!r} is not a repository id. Write it as owner/name, with letters, digits, '-', '_' and '.'."
            ) from None
        self.id = repo_id
        self.api = HfApi(library_name="reelset")
        self.where: dict[str, Any] = {"repo_id": repo_id, "repo_type": "dataset"}

    def call[T](self, method: Callable[..., T], **arguments: Any) -> T:
        """Call a method of `api` on this repository, patiently."""
        return patiently(lambda: method(**self.where, **arguments))

    def listed(self, method: Callable[..., Any], **arguments: Any) -> list[Any]:
        return patiently(lambda: list(method(**self.where, **arguments)))

    @cached_property
    def user(self) -> str:
        if get_token() is None:
            raise ReelsetError(f"You are not logged in to the Hub. {LOG_IN}")
        return str(patiently(self.api.whoami, first_contact=True)["name"])

    def find(self) -> State | None:
        def ask() -> State | None:
            try:
                info = self.api.dataset_info(self.id, expand=["private", "gated", "sha", "createdAt"])
            except RepositoryNotFoundError:
                return None
            year = info.created_at.year if info.created_at else None
            return State(bool(info.private), info.gated or None, str(info.sha), year)

        _ = self.user  # without a valid token, a private repository would look absent
        return patiently(ask)

    def state(self) -> State:
        if (state := self.find()) is None:
            raise ReelsetError(f"There is no dataset {self.id} on the Hub, or {self.user} may not see it.")
        return state

    def commit_of(self, revision: str) -> str:
        return str(patiently(lambda: self.api.dataset_info(self.id, revision=revision, expand=["sha"])).sha)

    def files(self, revision: str) -> dict[str, RepoFile]:
        entries = self.listed(self.api.list_repo_tree, revision=revision, recursive=True)
        return {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}

    def read(self, path: str, revision: str) -> bytes:
        def fetch() -> bytes:
            url = hf_hub_url(**self.where, filename=path, revision=revision, endpoint=self.api.endpoint)
            response = get_session().get(url, headers=build_hf_headers(), timeout=60)
            hf_raise_for_status(response)
            return response.content

        return patiently(fetch)

    def contents(self, state: State | None) -> Contents:
        if state is None:
            return Contents({}, None, parse(None))
        files = self.files(state.head)
        manifest = Manifest.parse(self.read(MANIFEST, state.head), self.id) if MANIFEST in files else None
        card = self.read(CARD, state.head).decode(errors="replace") if CARD in files else None
        return Contents(files, manifest, parse(card, f"the card of {self.id}"))

    def twin(self, contents: Contents) -> Repository | None:
        """The open twin that the card names. Cards get edited and copied, so it must name this repository in turn."""
        if not (contents.release and contents.release.twin):
            return None
        twin = Repository(contents.release.twin)
        release = twin.contents(twin.find()).release
        return twin if release and (release.twin_of or "").lower() == self.id.lower() else None

    def tags(self) -> list[str]:
        return [tag.name for tag in self.call(self.api.list_repo_refs).tags]
