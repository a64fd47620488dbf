"""Refusing wishes that a dataset cannot meet."""

from collections.abc import Sequence

from reelset.builder.arguments import as_list
from reelset.builder.folder import Folder
from reelset.builder.pack.curation import VIDEO_COLUMNS
from reelset.builder.pack.settings import Splits
from reelset.builder.recipe import Recipe, differences
from reelset.loaders.columns import CONFIGS, Config
from reelset.loaders.errors import ReelsetError, nearest
from reelset.loaders.manifest import Manifest
from reelset.loaders.schema import plain_names
lazy from reelset.builder.captions.weights import fetch


def check_packing(folder: Folder, recipe: Recipe) -> None:
    """What can be known before anything is extracted."""
    duplicates = recipe.pack.duplicates
    stored = folder.recipe() if folder.is_packed() else None
    if duplicates.by == "embeddings" and not (stored and stored.pack.duplicates == duplicates):
        fetch(duplicates.model)
    if folder.is_packed() and (manifest := folder.manifest()).shards:
        before = Splits.model_validate(manifest.recipe.get("pack", {}).get("splits", {}))
        if changed := differences(before.model_dump(), recipe.pack.splits.model_dump()):
            raise ReelsetError(
                f"The videos in {folder.path} already have their splits, and those never change:\n  pack.splits."
                + "\n  pack.splits.".join(changed)
                + "\nLeave these settings as they were. `reelset subset --set pack.splits...` splits a copy anew."
            )


def check_split_column(manifest: Manifest, splits: Splits) -> None:
    """A column that is only filled after packing, such as `text`, cannot decide where a row is packed."""
    columns = {*VIDEO_COLUMNS, *(name for info in manifest.configs.values() for name in plain_names(info.columns))}
    columns -= {"text", *(name for shard in manifest.shards for name in shard.filled)}
    if splits.by not in columns:
        raise ReelsetError(
            f"There is no column {splits.by!r} to split by. Did you mean {nearest(splits.by, columns)!r}? "
            "Run the same command with another pack.splits.by: nothing is extracted again."
        )


def chosen_configs(manifest: Manifest, names: Sequence[str] | None) -> list[Config]:
    """The named configs, or all that have rows."""
    present = manifest.configs_with_rows()
    for name in (names := as_list(names)):
        if name not in CONFIGS:
            raise ReelsetError(f"There is no config {name!r}. Did you mean {nearest(name, CONFIGS)!r}?")
        if name not in present:
            raise ReelsetError(f"This dataset has no rows of {name}. It has: {', '.join(present) or 'none'}.")
    return [config for config in present if not names or config in names]
