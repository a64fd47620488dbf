"""A card's YAML: what `load_dataset` reads, and what the Hub finds a dataset by."""

import hashlib
from pathlib import Path
from typing import Any

from reelset.cards.release import GATES, Release
from reelset.loaders.columns import MEDIA_TYPES, Config
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest, shard_glob

TEMPLATES = Path(__file__).with_name("templates")
TERMS, FORM = "extra_gated_prompt", "extra_gated_fields"

_FORM = {
    "Full name": "text",
    "Affiliation": "text",
    "The research that you will use the data for": "text",
    "I will use the data for non-commercial research only": "checkbox",
    "I accept the terms of use": "checkbox",
}
_TASKS = {
    "audio-image-text": ["image-to-text", "text-to-image", "text-to-audio"],
    "video": ["video-text-to-text", "text-to-video"],
    "audio": ["audio-text-to-text", "text-to-audio"],
    "frame": ["image-to-text", "text-to-image"],
}
_POWERS = ("1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B", "100B", "1T")


def data_fields(manifest: Manifest, settled: bool) -> dict[str, Any]:
    """The fields that must agree with the shards, and so are never the user's."""
    if not (configs := manifest.configs_with_rows()):
        return {}
    return {
        "configs": [_config(manifest, config, settled) for config in configs],
        "dataset_info": [_info(manifest, config, settled) for config in configs],
    }


def default_fields(manifest: Manifest, own: dict[str, Any], release: Release | None) -> dict[str, Any]:
    """The fields that hold until the user sets them. The licence is never among them."""
    configs = manifest.configs_with_rows()
    kinds = {kind for config in configs for kind in manifest.configs[config].columns.values()}
    fields: dict[str, Any] = {
        "task_categories": list(dict.fromkeys(task for config in configs for task in _TASKS[config])),
        "tags": ["reelset", *(kind for kind in MEDIA_TYPES if kind in kinds)],
        "size_categories": [_size_category(sum(shard.rows for shard in manifest.shards))],
    }
    if is_captioned(manifest):
        fields |= {"language": ["en"], "annotations_creators": ["machine-generated"]}
    if release:
        fields["pretty_name"] = release.repo_id.rpartition("/")[2]
    if release and release.access in GATES:
        fields[TERMS] = (TEMPLATES / "terms.md").read_text(encoding="utf-8")
        # Someone's own terms may well allow commercial use.
        fields[FORM] = {label: kind for label, kind in _FORM.items() if TERMS not in own or "commercial" not in label}
    return fields


def is_captioned(manifest: Manifest) -> bool:
    return any("text" in shard.filled and shard.filled["text"].rows for shard in manifest.shards)


def _size_category(rows: int) -> str:
    step = len(str(rows)) - 4
    if step < 0:
        return "n<1K"
    return f"{_POWERS[step]}<n<{_POWERS[step + 1]}" if step + 1 < len(_POWERS) else "n>1T"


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
    features = shard_format(manifest.format).features(manifest.configs[config].columns, manifest.recipe)
    info: dict[str, Any] = {"config_name": config, "features": features}
    if settled:
        shards = {split: manifest.shards_of(config, split) for split in manifest.splits(config)}
        info["splits"] = [
            {"name": split, "num_bytes": sum(s.bytes for s in own), "num_examples": sum(s.rows for s in own)}
            for split, own in shards.items()
        ]
        info["download_size"] = info["dataset_size"] = sum(split["num_bytes"] for split in info["splits"])
    return info
