"""The open twin: a dataset's rows without their media."""

from pathlib import Path

import pyarrow.parquet as pq

from reelset.builder.progress import Progress
from reelset.cards.document import Additions
from reelset.cards.sources import CREDIT_COLUMNS
from reelset.loaders.columns import MEDIA_TYPES, Columns
from reelset.loaders.formats import parquet, shard_format
from reelset.loaders.manifest import SOURCES_TABLE, Manifest, sha256

_SOURCE_COLUMNS = ("video_id", *CREDIT_COLUMNS, "collection", "split", "duration")


def write_twin(root: Path, manifest: Manifest, target: Path, progress: Progress) -> Manifest:
    """Write the twin's shards and sources table into `target`. One shard for each keeps later changes small."""
    configs = {
        name: info.model_copy(update={"columns": _open(info.columns)}) for name, info in manifest.configs.items()
    }
    shards = []
    for shard in manifest.shards:
        columns, path = configs[shard.config].columns, Path(shard.path).with_suffix(parquet.SUFFIX)
        (file := target / path).parent.mkdir(parents=True, exist_ok=True)
        parquet.write(file, columns, shard_format(manifest.format).read(root / shard.path, list(columns)))
        facts = {"path": path.as_posix(), "bytes": file.stat().st_size, "sha256": sha256(file)}
        filled = {name: each for name, each in shard.filled.items() if name in columns}
        shards.append(shard.model_copy(update=facts | {"filled": filled}))
        progress("open twin", len(shards), len(manifest.shards), "shards")
    with pq.ParquetFile(root / SOURCES_TABLE) as sources:
        table = sources.read([name for name in sources.schema_arrow.names if name in _SOURCE_COLUMNS])
    pq.write_table(table, target / SOURCES_TABLE, compression="zstd")
    used = {filled.by for shard in shards for filled in shard.filled.values()}
    annotators = {key: annotator for key, annotator in manifest.annotators.items() if key in used}
    # A card's images may be stills, and who asked for a takedown is not for everyone to know.
    withheld: dict[str, object] = {"assets": {}, "removed": []}
    return manifest.model_copy(
        update={"format": "parquet", "configs": configs, "shards": shards, "annotators": annotators} | withheld
    )


def twin_additions(additions: Additions) -> Additions:
    """The user's part of the card, without the gate's fields and the sections that show images."""
    fields = {key: value for key, value in additions.fields.items() if not str(key).startswith("extra_gated_")}
    if title := fields.get("pretty_name"):
        fields["pretty_name"] = f"{title} (without media)"
    return Additions(fields, additions.text)


def has_media(manifest: Manifest) -> bool:
    return any(kind in MEDIA_TYPES for info in manifest.configs.values() for kind in info.columns.values())


def _open(columns: Columns) -> Columns:
    """Transcripts are the content itself, and `meta_` columns hold whatever was in the user's table."""
    return {
        name: kind
        for name, kind in columns.items()
        if kind not in MEDIA_TYPES and not name.startswith(("meta_", "transcript"))
    }
