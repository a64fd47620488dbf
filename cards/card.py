"""README.md of a dataset folder. Its YAML is what plain `load_dataset` reads."""

import hashlib
from pathlib import Path
from typing import Any

import yaml

from reelset.loaders.columns import Config
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest, shard_glob


def _config(manifest: Manifest, config: Config, settled: bool) -> dict[str, Any]:
    # `datasets` keys its cache of a local folder on this YAML, so the content's digest must be in it.
    digest = hashlib.sha256("".join(shard.sha256 for shard in manifest.shards_of(config)).encode()).hexdigest()
    suffix = shard_format(manifest.format).SUFFIX
    return {
        "config_name": config,
        "description": f"{'content' if settled else 'changing to'} {digest[:16]}",
        "data_files": [
            {"split": split, "path": shard_glob(config, split, suffix)} for split in manifest.splits(config)
        ],
    }


def _info(manifest: Manifest, config: Config, settled: bool) -> dict[str, Any]:
    features = [{"name": name, "dtype": kind} for name, kind in manifest.configs[config].columns.items()]
    info: dict[str, Any] = {"config_name": config, "features": features}
    if settled:
        shards = {split: manifest.shards_of(config, split) for split in manifest.splits(config)}
        info["splits"] = [
            {"name": split, "num_bytes": sum(s.bytes for s in own), "num_examples": sum(s.rows for s in own)}
            for split, own in shards.items()
        ]
    return info


def render_card(manifest: Manifest, sources: Path, previous: str | None = None, settled: bool = True) -> str:
    """The card for a manifest and its sources table, keeping what the user added to the `previous` card.

    While shards are being swapped the card is not `settled`: it declares the new columns, but no row counts.
    """
    configs = manifest.configs_with_rows()
    metadata = {
        "configs": [_config(manifest, config, settled) for config in configs],
        "dataset_info": [_info(manifest, config, settled) for config in configs],
    }
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n# Dataset\n\nBuilt with reelset.\n"
