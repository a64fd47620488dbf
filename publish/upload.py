"""Changing a repository's files so that readers see all of the change or none of it."""

from collections.abc import Iterator
from itertools import count

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete
from huggingface_hub.utils import chunk_iterable, disable_progress_bars

from reelset.builder.progress import Progress, silent
from reelset.cards.document import digest
from reelset.loaders.errors import ReelsetError
from reelset.publish.files import Wanted, differing
from reelset.publish.patience import RESUME, patiently
from reelset.publish.repository import Repository

COMMIT_FILES = 100
GROUP_BYTES = 2_000_000_000  # sent side by side, and counted as one step of progress
STAGING_TITLE = "Update by reelset"


def apply(repo: Repository, head: str, changes: Wanted, message: str, progress: Progress = silent) -> str:
    """Make the changes on top of `head` as one step of the main branch, and return its new head."""
    if not changes:
        return head
    sender = _Sender(repo, changes, message, progress)
    if len(changes) <= COMMIT_FILES:
        return sender.commit(changes, "main", head)
    # The title ties a pull request to this very change, so that a later run can take it up.
    title = f"{STAGING_TITLE} {digest([head, [(path, file and file.sha256) for path, file in changes.items()]])}"
    number = patiently(lambda: _pull_request(repo, title))
    revision = f"refs/pr/{number}"
    tip = repo.commit_of(revision)
    left = differing(changes, repo.files(tip))
    sender.skip_all_but(left)
    for batch in chunk_iterable(left.items(), COMMIT_FILES):
        tip = sender.commit(dict(batch), revision, tip)
    check(repo, tip, changes)
    if repo.commit_of("main") != head:
        raise ReelsetError(f"Someone else changed {repo.id} during the upload. {RESUME}")
    patiently(lambda: _merge(repo, number))
    return repo.commit_of("main")


def check(repo: Repository, revision: str, wanted: Wanted) -> None:
    if wrong := list(differing(wanted, repo.files(revision))):
        raise ReelsetError(
            f"After the upload, {len(wrong):,} of the files in {repo.id} differ from the manifest: "
            f"{', '.join(wrong[:5])}. {RESUME}"
        )


class _Sender:
    def __init__(self, repo: Repository, changes: Wanted, message: str, progress: Progress) -> None:
        self._repo, self._message, self._progress = repo, message, progress
        self._total, self._sent = _size(changes), 0

    def skip_all_but(self, left: Wanted) -> None:
        self._sent = self._total - _size(left)

    def commit(self, changes: Wanted, revision: str, parent: str) -> str:
        repo, attempts = self._repo, count()
        deletions = [CommitOperationDelete(path) for path, file in changes.items() if file is None]
        operations: list[CommitOperation] = [*self._send(changes, revision), *deletions]

        def attempt() -> str:
            # If only the reply was lost, the commit is there. `check` tells it from someone else's.
            if next(attempts) and (tip := repo.commit_of(revision)) != parent:
                return tip
            return repo.api.create_commit(
                **repo.where,
                operations=operations,
                commit_message=self._message,
                revision=revision,
                parent_commit=parent,
            ).oid

        return patiently(attempt)

    def _send(self, changes: Wanted, revision: str) -> Iterator[CommitOperationAdd]:
        """Upload the content of the files. The Hub keeps it, so a later run does not send it again."""
        files = [(CommitOperationAdd(path, file.local), file) for path, file in changes.items() if file]
        group: list[CommitOperationAdd] = []
        self._report()
        for position, (addition, _) in enumerate(files, 1):
            group.append(addition)
            size = sum(each.upload_info.size for each in group)
            if size >= min(GROUP_BYTES, max(self._total / 50, 20e6)) or position == len(files):
                with disable_progress_bars():
                    self._repo.call(self._repo.api.preupload_lfs_files, additions=group, revision=revision)
                group, self._sent = [], self._sent + size
                self._report()
        for addition, file in files:
            if addition.upload_info.sha256.hex() != file.sha256:
                raise ReelsetError(f"{file.local} changed during the upload. Let the build end, then publish again.")
            yield addition

    def _report(self) -> None:
        self._progress(f"upload to {self._repo.id}", self._sent, self._total, "B")


def _size(changes: Wanted) -> int:
    return sum(file.size for file in changes.values() if file)


def _pull_request(repo: Repository, title: str) -> int:
    """The open pull request of this title, or a new one. Those of uploads that were given up are closed."""
    found = None
    # Anyone can open a pull request with our title, so the author counts too.
    for pull in list(repo.api.get_repo_discussions(**repo.where, author=repo.user, discussion_type="pull_request")):
        if pull.title.startswith(STAGING_TITLE) and pull.status in ("draft", "open"):
            if pull.title == title:
                found = pull.num
            else:
                repo.api.change_discussion_status(**repo.where, discussion_num=pull.num, new_status="closed")
    if found:
        return found
    description = "reelset stages a large change here, and merges it once it is complete."
    return repo.api.create_pull_request(**repo.where, title=title, description=description).num


def _merge(repo: Repository, number: int) -> None:
    status = repo.api.get_discussion_details(**repo.where, discussion_num=number).status
    if status == "draft":
        repo.api.change_discussion_status(**repo.where, discussion_num=number, new_status="open")
    if status != "merged":
        repo.api.merge_pull_request(**repo.where, discussion_num=number)
