"""What a curated folder holds."""

import json

import pyarrow.parquet as pq

from reelset.loaders.columns import CONFIGS
from support.rows import rows


def sources(folder):
    return {row["source"]: row for row in pq.read_table(folder / "sources.parquet").to_pylist()}


def splits(folder):
    return {name: row["split"] for name, row in sources(folder).items()}


def ids(folder, source=None):
    return {(config, row["id"]) for config in CONFIGS for row in rows(folder, config, source)}


def manifest(folder):
    return json.loads((folder / "reelset.json").read_text())


def dropped(folder, reason):
    return sum(info["dropped"].get(reason, 0) for info in manifest(folder)["configs"].values())


def files(folder):
    """Everything but the work state."""
    found = (path for path in folder.rglob("*") if path.is_file() and ".reelset" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}
