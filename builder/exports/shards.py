"""The same dataset in another shard format."""

import hashlib
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.duplicates.store import SIGNATURES
from reelset.builder.exports.meanwhile import meanwhile
from reelset.builder.runner.files import sync
from reelset.cards import render_card
from reelset.loaders.columns import FormatName, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, Manifest, Shard, hash_rest

FACTS = ".shard.json"


class Shards:
    def __init__(self, source: Path, manifest: Manifest, format: FormatName) -> None:
        self._source, self._manifest, self._name = source, manifest, format
        self._format = shard_format(format)
        for asset in manifest.assets:
            if Path(asset).is_absolute() or ".." in Path(asset).parts:
                raise ReelsetError(f"{MANIFEST} in {source} names a file outside the dataset: {asset}")

    def convert(self, shard: Shard, rows: Iterable[Row], draft: Path) -> None:
        path = str(PurePosixPath(shard.path).with_suffix(self._format.SUFFIX))
        (file := draft / path).parent.mkdir(parents=True)
        file.touch()
        digest = hashlib.sha256()
        with file.open("rb") as growing, meanwhile(partial(sync, file), partial(hash_rest, growing, digest.update)):
            if self._name == self._manifest.format:
                shutil.copyfile(self._source / shard.path, file)
            else:  # each format only ever appends
                self._format.write(file, self._manifest.configs[shard.config].columns, rows)
        written = shard.model_copy(update={"path": path, "bytes": file.stat().st_size, "sha256": digest.hexdigest()})
        (draft / FACTS).write_text(written.model_dump_json())

    def describe(self, converted: dict[str, Path], draft: Path) -> None:
        manifest = self._manifest.model_copy(deep=True)
        manifest.format = manifest.recipe.setdefault("pack", {})["format"] = self._name
        manifest.shards = [Shard.model_validate_json((each / FACTS).read_bytes()) for each in converted.values()]
        self._rewrite_sources(draft / SOURCES_TABLE)
        for asset in manifest.assets:
            (draft / asset).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._source / asset, draft / asset)
        if (self._source / SIGNATURES).is_dir():
            shutil.copytree(self._source / SIGNATURES, draft / SIGNATURES)
        card = self._source / CARD
        previous = card.read_text(encoding="utf-8") if card.exists() else None
        (draft / CARD).write_text(render_card(manifest, draft / SOURCES_TABLE, previous), encoding="utf-8")
        (draft / MANIFEST).write_text(manifest.to_json(), encoding="utf-8")

    def _rewrite_sources(self, target: Path) -> None:
        with (
            pq.ParquetFile(self._source / SOURCES_TABLE) as old,
            pq.ParquetWriter(target, old.schema_arrow, compression="zstd") as new,
        ):
            for batch in old.iter_batches():
                shards = batch["shards"]
                paths = pc.replace_substring_regex(shards.values, r"\.\w+$", self._format.SUFFIX)
                renamed = pa.ListArray.from_arrays(shards.offsets, paths, shards.type)
                new.write_batch(batch.set_column(batch.schema.get_field_index("shards"), "shards", renamed))
