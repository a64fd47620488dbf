"""The files that a publication consists of, and how they differ from a repository's."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from huggingface_hub import RepoFile
from huggingface_hub.utils.sha import git_hash
lazy from hf_xet import hash_files

from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest, sha256, shard_glob

MAX_FILES = 100_000
MAX_IN_FOLDER = 10_000


@dataclass
class File:
    local: Path
    size: int
    sha256: str

    @classmethod
    def at(cls, local: Path) -> File:
        return cls(local, local.stat().st_size, sha256(local))

    @classmethod
    def holding(cls, text: str, local: Path) -> File:
        local.write_bytes(text.encode())
        return cls.at(local)

    def equals(self, remote: RepoFile | None) -> bool:
        if remote is None or remote.size != self.size:
            return False
        if remote.lfs:
            return remote.lfs.sha256 == self.sha256
        if remote.xet_hash:  # repositories on the newest storage list no SHA-256
            return remote.xet_hash == self._xet_hash
        return remote.blob_id == git_hash(self.local.read_bytes(), "sha256" if len(remote.blob_id) == 64 else "sha1")

    @cached_property
    def _xet_hash(self) -> str:
        return str(hash_files([str(self.local)])[0].hash)


# By path in the repository. None stands for a file that must not be there.
Wanted = Mapping[str, File | None]


def data_files(root: Path, manifest: Manifest) -> dict[str, File]:
    """All that the manifest names, but for itself and the card."""
    files = {shard.path: File(root / shard.path, shard.bytes, shard.sha256) for shard in manifest.shards}
    for path, digest in manifest.assets.items():
        if any(not part or part.startswith(".") for part in path.split("/")):
            raise ReelsetError(f"{MANIFEST} names {path!r}, which is not a visible file inside the dataset.")
        files[path] = File(root / path, (root / path).stat().st_size, digest)
    return files | {SOURCES_TABLE: File.at(root / SOURCES_TABLE)}


def written_by_us(manifest: Manifest | None) -> set[str]:
    if manifest is None:
        return set()
    return {CARD, MANIFEST, SOURCES_TABLE, *manifest.assets, *(shard.path for shard in manifest.shards)}


def differing(wanted: Wanted, remote: Mapping[str, RepoFile]) -> Wanted:
    return {
        path: file for path, file in wanted.items() if (not file.equals(remote.get(path)) if file else path in remote)
    }


def check_room(repo_id: str, manifest: Manifest, ours: Mapping[str, File], others: Mapping[str, RepoFile]) -> None:
    """Refuse if other people's files would be overwritten or read as shards, or if the Hub's limits would be passed."""
    suffix = shard_format(manifest.format).SUFFIX
    globs = {shard_glob(shard.config, shard.split, suffix) for shard in manifest.shards}
    clashes = [
        path
        for path, remote in others.items()
        if path != CARD
        and (not ours[path].equals(remote) if path in ours else any(fnmatchcase(path, glob) for glob in globs))
    ]
    if clashes:
        raise ReelsetError(
            f"{repo_id} has files that reelset did not write where the dataset's belong: {', '.join(clashes[:5])}. "
            "Move or delete them on the Hub, or publish to a new repository."
        )
    paths = {*ours, *others, CARD, MANIFEST}
    if len(paths) >= MAX_FILES:
        raise ReelsetError(
            f"{repo_id} would hold {len(paths):,} files, and the Hub allows under {MAX_FILES:,}. "
            "Build with a larger pack.shard_mb, or publish subsets."
        )
    [(folder, count)] = Counter(path.rpartition("/")[0] for path in paths).most_common(1)
    if count > MAX_IN_FOLDER:
        raise ReelsetError(f"{repo_id}/{folder} would hold {count:,} files, and the Hub allows {MAX_IN_FOLDER:,}.")
