"""Erasing a repository's history, where removed videos live on."""

from contextlib import suppress

from huggingface_hub.errors import RevisionNotFoundError

from reelset.loaders.errors import ReelsetError
from reelset.publish.patience import patiently
from reelset.publish.repository import Repository
from reelset.publish.versions import tag_version


def purge_history(repo_id: str, *, confirm: str) -> dict[str, str]:
    """Erase all earlier versions of a dataset and of its open twin, for good. Return the one tag left in each.

    `confirm` must repeat `repo_id`.
    """
    repo = Repository(repo_id)
    if confirm != repo_id:
        raise ReelsetError(f"{confirm!r} is not {repo_id!r}, so nothing was erased.")
    contents = repo.contents(repo.state())
    if contents.manifest is None:
        raise ReelsetError(f"{repo_id} is not a dataset that reelset published, so nothing was erased.")
    repos = [repo, *filter(None, [repo.twin(contents)])]
    for each in repos:
        if others := [branch.name for branch in each.call(each.api.list_repo_refs).branches if branch.name != "main"]:
            raise ReelsetError(
                f"{each.id} has other branches, which hold its history too: {', '.join(others)}. "
                "Delete them on the Hub first. Nothing was erased."
            )
    return {each.id: _purge(each) for each in repos}


def _purge(repo: Repository) -> str:
    repo.call(repo.api.super_squash_history, commit_message="Erase earlier versions")
    head = repo.state().head
    kept = tag_version(repo, head)  # before the others go, so that no version's name is used twice
    for tag in repo.tags():
        if tag != kept:
            _delete_tag(repo, tag)
    # Pull requests keep old commits alive, so the large files themselves must go.
    live = [
        {file.blob_id, file.lfs and file.lfs.sha256, file.xet_hash} - {None}
        for file in repo.files(head).values()
        if file.lfs or file.xet_hash
    ]
    stored = repo.listed(repo.api.list_lfs_files)
    stored_ids, live_ids = {id for file in stored for id in (file.oid, file.file_oid)}, set().union(*live)
    if any(ids.isdisjoint(stored_ids) for ids in live) or repo.state().head != head:
        raise ReelsetError(
            f"The history of {repo.id} is squashed, but its old large files cannot safely be told from the current "
            "ones. Run this again, or delete them under Settings, Storage on the Hub."
        )
    old = [file for file in stored if live_ids.isdisjoint((file.oid, file.file_oid))]
    repo.call(repo.api.permanently_delete_lfs_files, lfs_files=old, rewrite_history=False)
    return kept


def _delete_tag(repo: Repository, tag: str) -> None:
    def delete() -> None:
        with suppress(RevisionNotFoundError):
            repo.api.delete_tag(**repo.where, tag=tag)

    patiently(delete)
