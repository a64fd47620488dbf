"""One dataset on its way into one repository: first every reason to refuse, then the steps in a safe order."""

import io
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from huggingface_hub import DatasetCard, get_token

from reelset.builder.progress import Progress
from reelset.cards.card import render
from reelset.cards.document import Additions
from reelset.cards.privacy import shareable
from reelset.cards.release import Access, Release
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest
from reelset.publish import edits, gate, upload, versions
from reelset.publish.files import File, Wanted, check_room, data_files, differing, written_by_us
from reelset.publish.patience import patiently
from reelset.publish.repository import Repository
from reelset.publish.twin import has_media


@dataclass
class Published:
    repo_id: str
    url: str
    access: Access
    files: dict[str, int] = field(repr=False)  # sizes by path
    changed: list[str] = field(repr=False)  # the paths that were uploaded or deleted; none in a dry run
    tag: str | None = None


class Target:
    def __init__(self, repo: Repository, root: Path, manifest: Manifest, scratch: Path, offline: bool = False) -> None:
        self.repo, self._root = repo, root
        self._scratch = Path(mkdtemp(dir=scratch))
        self.state = None if offline else repo.find()
        self.remote = repo.contents(self.state)
        self._manifest = self._keeping_removals(shareable(manifest))
        self._data = data_files(root, manifest)
        old = self.remote.manifest
        if old and has_media(old) != has_media(manifest):
            kind = "holds a dataset with media" if has_media(old) else "is an open twin, which must hold no media"
            raise ReelsetError(f"{repo.id} {kind}. Name another repository.")
        self._stale = dict.fromkeys(sorted(written_by_us(old)))
        others = {path: file for path, file in self.remote.files.items() if path not in self._stale}
        check_room(repo.id, manifest, self._data, others)

    def describe(self, local: Additions, access: Access, overwrite: bool, **links: str | None) -> None:
        """Settle the card, from the folder's additions and those made on the Hub."""
        card, earlier = self.remote.card, self.remote.release
        if card.declares_data and not (card.record or self.remote.manifest or overwrite):
            raise ReelsetError(
                f"The card of {self.repo.id} declares another dataset, which would no longer load. "
                "Publish to a new repository, or add --overwrite-card."
            )
        base = earlier.base if earlier else {}
        additions = local if overwrite else edits.merged(local, card.additions, base, self.repo.id)
        self._settle(additions, access, edits.digests(local), links)

    def keep_description(self, sections: dict[str, str]) -> None:
        """Settle the card as it is on the Hub, but for what follows from the folder's files."""
        earlier = self.remote.release
        links = {"twin": earlier.twin, "twin_of": earlier.twin_of} if earlier else {}
        additions = replace(self.remote.card.additions, sections=sections)
        self._settle(additions, self.repo.state().access, earlier.base if earlier else {}, links)

    def check(self, loosen: bool, tag: str | None) -> None:
        if self.state:
            gate.check_change(self.repo, self.state, self.remote.release, self._access, loosen)
            self.repo.call(self.repo.api.auth_check, write=True)
            if tag:
                versions.check_free(self.repo, tag, None if self._changes() else self.state.head)
        try:
            patiently(DatasetCard(self._card).validate)
        except ValueError as error:
            raise ReelsetError(f"The Hub rejects the card's metadata. Correct it in {CARD}.\n{error}") from None

    def publish(self, tag: str | None, progress: Progress) -> Published:
        repo = self.repo
        if self.state is None:
            repo.call(repo.api.create_repo, private=True, exist_ok=True)
            self.state = repo.state()
            self._settle(self.additions, self._access, self._release.base, self._links)  # now its year is known
        gate.restrict(repo, self._access)
        head = self.state.head
        if self.remote.manifest is None:
            # The terms go up first and the repository opens before its shards: private storage is scarce, and
            # the gate is then proven while nothing lies behind it.
            card = self._render(self._manifest.model_copy(update={"shards": []}))
            first = {CARD: File.holding(card, self._scratch / "first.md")}
            head = upload.apply(repo, head, differing(first, self.remote.files), "Add the card ahead of the data")
            gate.open_up(repo, self._access)
        changed, head = self._send(head, "Publish with reelset", progress)
        gate.open_up(repo, self._access)
        return self.summary(changed, versions.tag_version(repo, head, tag))

    def update(self, message: str, progress: Progress) -> Published:
        """Bring the files up to date, and leave the repository's settings alone."""
        changed, head = self._send((self.state or self.repo.state()).head, message, progress)
        return self.summary(changed, versions.tag_version(self.repo, head))

    def summary(self, changed: list[str], tag: str | None = None) -> Published:
        sizes = {path: file.size for path, file in self._files.items()}
        return Published(self.repo.id, self._release.url(), self._access, sizes, changed, tag)

    @cached_property
    def local_videos(self) -> pa.ChunkedArray:
        return pq.ParquetFile(self._root / SOURCES_TABLE).read(["video_id"])["video_id"]

    def remote_videos(self) -> pa.ChunkedArray:
        table = self.repo.read(SOURCES_TABLE, (self.state or self.repo.state()).head)
        return pq.ParquetFile(io.BytesIO(table)).read(["video_id"])["video_id"]

    def _keeping_removals(self, manifest: Manifest) -> Manifest:
        """Another copy of the folder may have taken videos down. They must not come back."""
        elsewhere = set(self.remote.manifest.removed if self.remote.manifest else ()) - set(manifest.removed)
        if not elsewhere:
            return manifest
        if back := self.local_videos.filter(pc.is_in(self.local_videos, pa.array(elsewhere, pa.string()))).to_pylist():
            raise ReelsetError(
                f"Videos that were removed from {self.repo.id} are still in this folder. "
                f"Take them out with `reelset remove`: {' '.join(back)}"
            )
        return manifest.model_copy(update={"removed": sorted({*elsewhere, *manifest.removed})})

    def _settle(self, additions: Additions, access: Access, base: dict[str, str], links: dict[str, str | None]) -> None:
        self.additions, self._access, self._links = additions, access, links
        # A private repository that has a gate keeps its terms, for the day when someone opens it.
        shown = (access == "private" and self.state and self.state.gate) or access
        year = self.state.year if self.state else None
        self._release = Release(self.repo.id, shown, self.repo.api.endpoint, year, base=base, **links)
        self._card = self._render(self._manifest)
        texts = {MANIFEST: self._manifest.to_json(), CARD: self._card}
        for name, text in texts.items():
            if re.search(r"\bhf_[A-Za-z]{34}\b", text) or (
                (token := get_token()) and len(token) > 15 and token in text
            ):
                raise ReelsetError(f"{name} holds an access token. Take it out of the card or the recipe.")
        self._files = self._data | {name: File.holding(text, self._scratch / name) for name, text in texts.items()}

    def _render(self, manifest: Manifest) -> str:
        return render(manifest, self._root / SOURCES_TABLE, self.additions, self._release)

    def _changes(self) -> Wanted:
        return differing(self._stale | self._files, self.remote.files)

    def _send(self, head: str, message: str, progress: Progress) -> tuple[list[str], str]:
        changes = dict(self._changes())
        if self.state and head != self.state.head:
            changes[CARD] = self._files[CARD]
        head = upload.apply(self.repo, head, changes, message, progress)
        upload.check(self.repo, head, self._stale | self._files)
        return list(changes), head
