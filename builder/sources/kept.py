"""The folder that `reelset download` writes: videos, a JSON file beside each, and a table of them."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reelset.builder.extract.outcome import SourceError
from reelset.builder.fetch.fetched import Facts
from reelset.builder.sources.rows import CHUNK, LISTING, MISSING, Kind, stamped
from reelset.loaders.columns import Columns
from reelset.loaders.errors import ReelsetError

DOWNLOADS = "downloads.parquet"
KEPT = pa.schema([("file", pa.string()), *map(LISTING.field, ("source", "collection", "key", "stamp", "given"))])
_FILE = r"^videos/[0-9a-f]{2}/[0-9a-f]{16}(\.\w+)?$"


def file_name(key: int, suffix: str) -> str:
    name = f"{key:016x}"
    return f"videos/{name[:2]}/{name}{suffix}"


def facts_path(video: Path) -> Path:
    return video.with_suffix(".json")


def facts_json(facts: Facts, source: str) -> str:
    return json.dumps({"source": source} | asdict(facts), ensure_ascii=False)


def read_facts(video: str) -> Facts:
    try:
        saved = json.loads(facts_path(Path(video)).read_bytes())
        if not re.fullmatch(r"[A-Za-z0-9_-]*", saved["video_id"] or ""):
            raise ValueError("its video_id is not valid")
        return Facts(saved["video_id"], saved["cells"], saved["cues"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = "missing" if isinstance(error, FileNotFoundError) else "unreadable"
        raise SourceError(cause, f"its metadata, {facts_path(Path(video)).name}, cannot be read") from None


def is_download(folder: str) -> bool:
    if os.path.isfile(os.path.join(folder, DOWNLOADS)):
        return True
    if os.path.isdir(os.path.join(folder, ".reelset", "download")):
        raise ReelsetError(f"The download in {folder} is unfinished. Run the same `reelset download` again.")
    return False


def kept(folder: str, columns: Columns) -> Iterator[pa.Table]:
    """Also adds the types of the `meta_` columns to `columns`."""
    with pq.ParquetFile(os.path.join(folder, DOWNLOADS)) as table:
        if not table.schema_arrow.equals(KEPT):
            raise ReelsetError(f"{folder}/{DOWNLOADS} was not written by `reelset download`.")
        columns.update(json.loads(table.schema_arrow.metadata[b"columns"]))
        for batch in table.iter_batches(CHUNK):
            if pc.match_substring_regex(batch["file"], _FILE).true_count < len(batch):
                raise ReelsetError(f"{folder}/{DOWNLOADS} names a file outside its folder of videos.")
            locations = [os.fsencode(os.path.join(folder, name)) for name in batch["file"].to_pylist()]
            now = stamped(locations)
            stamps = (batch["stamp"].to_numpy() ^ now["size"].view("uint64") << 1) * (now["stamp"] != MISSING)
            own = {"location": locations, "size": now["size"], "stamp": stamps, "kind": [Kind.KEPT.value] * len(batch)}
            yield pa.table({name: own[name] if name in own else batch[name] for name in LISTING.names}, LISTING)
