"""Taking videos out of a dataset, in its folder and on the Hub."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from reelset.builder.arguments import as_list
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import leave_removal
from reelset.builder.pack.stage import pack
from reelset.builder.progress import Progress, silent
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest
from reelset.publish.editing import edited
from reelset.publish.identity import identify
from reelset.publish.readiness import check_intact
from reelset.publish.repository import Repository
from reelset.publish.target import Published, Target
from reelset.publish.twin import write_twin


@dataclass
class Removal:
    videos: list[str]
    rows: dict[str, int]  # taken out by this call, by config
    has_images: bool  # the card's images may still show the videos
    repositories: list[Published] = field(default_factory=list)


def remove_videos(
    path: str | Path, videos: Sequence[str], repo_id: str | None = None, progress: Progress = silent
) -> Removal:
    """Remove videos, named by `video_id` or `source`, from every config and from later builds.

    With `repo_id`, the repository and its open twin follow. Their history still holds the videos: see `purge_history`.
    """
    repo = Repository(repo_id) if repo_id is not None else None
    folder = Folder(path)
    before = folder.manifest()
    ids = identify(folder, before, as_list(videos))
    if fresh := set(ids) - set(before.removed):
        leave_removal(folder, fresh)
    with folder.rank() as rank:
        after = pack(folder, rank, progress=progress)
    rows = {config: max(before.rows(config) - after.rows(config), 0) for config in before.configs}
    has_images = any(not path.startswith("analysis/") for path in after.assets)  # the report's plots show no footage
    removal = Removal(ids, {str(config): count for config, count in rows.items()}, has_images)
    if repo:
        try:
            removal.repositories = _follow(repo, folder, after, progress)
        except ReelsetError as error:
            raise ReelsetError(f"The videos are out of {folder.path}, but may still be on the Hub. {error}") from error
    return removal


def _follow(repo: Repository, folder: Folder, manifest: Manifest, progress: Progress) -> list[Published]:
    repo.state()
    check_intact(folder, progress)
    with TemporaryDirectory(prefix="reelset-") as name:
        scratch = Path(name)
        main = Target(repo, folder.path, manifest, scratch)
        _check_same_videos(main, manifest)
        main.keep_description(edited(folder, {}).sections)
        done = [main.update("Remove videos", progress)]
        if twin_repo := repo.twin(main.remote):
            (root := scratch / "twin").mkdir()
            twin = Target(twin_repo, root, write_twin(folder.path, manifest, root, progress), scratch)
            twin.keep_description({})
            done.append(twin.update("Remove videos", progress))
        return done


def _check_same_videos(target: Target, manifest: Manifest) -> None:
    """A takedown must neither release new videos nor replace another dataset."""
    removed = set(manifest.removed)
    if not target.remote.manifest or {*target.remote_videos().to_pylist()} - removed != {
        *target.local_videos.to_pylist()
    }:
        raise ReelsetError(
            f"{target.repo.id} and the folder differ in other videos too. "
            "If the folder is its newer version, `reelset publish` brings over all changes, this one included."
        )
