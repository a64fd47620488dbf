"""`export`: a dataset in another format or layout, with its media bytes unchanged."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from reelset.builder.exports import Layout, avt
from reelset.builder.exports.files import Files
from reelset.builder.exports.shards import Shards
from reelset.builder.exports.staging import Staging
from reelset.builder.folder import Folder
from reelset.builder.pack.shard import check_intact
from reelset.builder.pack.stage import check_present, check_settled
from reelset.builder.progress import Progress, silent
from reelset.builder.runner.launch import cores
from reelset.loaders.columns import FormatName
from reelset.loaders.errors import ReelsetError, nearest
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import SOURCES_TABLE, Manifest, Shard

ExportFormat = Literal[FormatName, "avt", "files"]
EXPORT_FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)


@dataclass(frozen=True)
class Exported:
    path: Path
    rows: dict[str, int]  # by config


def export(source: str | Path, out: str | Path, format: ExportFormat, progress: Progress = silent) -> Exported:
    """Write the dataset in `source` to the new folder `out`. After an interruption, the same call goes on."""
    if format not in EXPORT_FORMATS:
        raise ReelsetError(f"There is no format {format!r}. Did you mean {nearest(format, EXPORT_FORMATS)!r}?")
    folder, out = Folder(source), Path(out).expanduser()
    manifest = check_settled(folder, out)
    shards = manifest.shards_of(avt.CONFIG) if format == "avt" else manifest.shards
    if not shards:
        raise ReelsetError(f"{folder.path} has no {avt.CONFIG + ' ' if format == 'avt' else ''}rows to export.")
    check_present(folder, [SOURCES_TABLE, *manifest.assets, *(shard.path for shard in shards)])
    layout = _layout(folder.path, manifest, format)
    key = hashlib.sha256(f"{format} {manifest.to_json()}".encode()).hexdigest()[:16]
    with Staging(out, key) as staging, ThreadPoolExecutor() as checks:

        def convert(shard: Shard, draft: Path) -> None:
            check = checks.submit(check_intact, folder.path, shard)  # takes as long as all else
            try:
                layout.convert(shard, shard_format(manifest.format).read(folder.path / shard.path), draft)
            finally:
                check.result()

        converted: dict[str, Path] = {}
        done, total = 0, sum(shard.bytes for shard in shards)
        progress("export", done, total, "B")
        with ThreadPoolExecutor(min(cores(), 8)) as pool:
            results = pool.map(lambda shard: staging.make(Path(shard.path).stem, partial(convert, shard)), shards)
            with closing(results):  # type: ignore[type-var]  # cancels the shards that have not begun
                for shard, result in zip(shards, results, strict=True):
                    converted[shard.path] = result
                    progress("export", done := done + shard.bytes, total, "B")
        staging.publish([*converted.values(), staging.make("whole", partial(layout.describe, converted))])
    return Exported(out, {shard.config: manifest.rows(shard.config) for shard in shards})


def _layout(source: Path, manifest: Manifest, format: ExportFormat) -> Layout:
    if format == "avt":
        return avt.Avt(source, manifest)
    return Files(source, manifest) if format == "files" else Shards(source, manifest, format)
