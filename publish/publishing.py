"""From a built folder to a dataset on the Hub."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reelset.builder.folder import Folder
from reelset.builder.progress import Progress, silent
from reelset.cards.release import GATES, Access
from reelset.loaders.errors import ReelsetError
from reelset.publish import versions
from reelset.publish.editing import card_notices, edit_card, edited
from reelset.publish.gate import READERS
from reelset.publish.readiness import check_complete, check_intact
from reelset.publish.repository import Repository
from reelset.publish.target import Published, Target
from reelset.publish.twin import twin_additions, write_twin


@dataclass
class Publication:
    repositories: list[Published]  # the dataset's, then its twin's
    notices: list[str]


def publish(
    path: str | Path,
    repo_id: str,
    access: Access = "private",
    *,
    open_twin: str | None = None,
    fields: Mapping[str, Any] | None = None,
    tag: str | None = None,
    loosen: bool = False,
    overwrite_card: bool = False,
    allow_uncaptioned: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Publication:
    """Upload a dataset with its card. `access` is "private", "public", or the gate's kind: "manual" or "auto".

    `fields` are saved in the folder's card, unless this is a `dry_run`, which changes nothing and uses no network.
    """
    if access not in READERS:
        raise ReelsetError(f"{access!r} is not a kind of access. Choose one of {', '.join(READERS)}.")
    repo, twin_repo = Repository(repo_id), Repository(open_twin) if open_twin is not None else None
    if open_twin and open_twin.lower() == repo_id.lower():
        raise ReelsetError(f"The open twin needs a repository of its own, such as {repo_id}-urls.")
    if tag is not None:
        versions.check_name(tag)
    folder = Folder(path)
    manifest = folder.manifest()
    check_complete(folder, manifest, allow_uncaptioned)
    # A mistyped field or a missing login shows before the hours that a large dataset takes to verify.
    additions = edited(folder, fields or {})
    if not dry_run:
        _ = repo.user
    check_intact(folder, progress)

    with TemporaryDirectory(prefix="reelset-") as name:
        scratch = Path(name)
        main = Target(repo, folder.path, manifest, scratch, offline=dry_run)
        _check_twin_follows(main, open_twin)
        main.describe(additions, access, overwrite_card, twin=open_twin)
        targets = [main]
        if twin_repo:
            (root := scratch / "twin").mkdir()
            twin = Target(twin_repo, root, write_twin(folder.path, manifest, root, progress), scratch, offline=dry_run)
            _check_twin_is_ours(twin, repo_id)
            twin_access: Access = "private" if access == "private" else "public"
            twin.describe(twin_additions(main.additions), twin_access, overwrite_card, twin_of=repo_id)
            targets.append(twin)
        notices = card_notices(folder, manifest, main.additions, access in GATES)
        if dry_run:
            return Publication([target.summary([]) for target in targets], notices)
        for target in targets:
            target.check(loosen, tag)
        if fields:
            edit_card(folder.path, fields)
        return Publication([target.publish(tag, progress) for target in targets], notices)


def _check_twin_follows(main: Target, open_twin: str | None) -> None:
    """A twin that is left behind would go on listing videos that have been taken down."""
    earlier = main.repo.twin(main.remote)
    if earlier and earlier.id.lower() != (open_twin or "").lower():
        raise ReelsetError(
            f"{main.repo.id} has the open twin {earlier.id}, which must change with it. "
            f"Add --open-twin {earlier.id}, or delete that repository."
        )


def _check_twin_is_ours(twin: Target, repo_id: str) -> None:
    earlier = twin.remote.release and twin.remote.release.twin_of
    if earlier and earlier.lower() != repo_id.lower():
        raise ReelsetError(f"{twin.repo.id} is the open twin of {earlier}. Name another repository.")
