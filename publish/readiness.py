"""Whether a folder is fit to be published."""

import shlex

from reelset.builder.folder import Folder
from reelset.builder.inspection import status, verify
from reelset.builder.progress import Progress
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest


def check_complete(folder: Folder, manifest: Manifest, allow_uncaptioned: bool) -> None:
    path, state = shlex.quote(str(folder.path)), status(folder.path)
    if not state.finished:
        raise ReelsetError(
            f"{folder.path} is unfinished. Run the `reelset build` or `reelset caption` that was cut short again; "
            f"`reelset status {path}` shows what is left."
        )
    if not manifest.shards:
        raise ReelsetError(f"{folder.path} has no rows to publish. `reelset status {path}` shows why.")
    missing = {config: rows for config, rows in state.uncaptioned.items() if rows}
    if 0 < sum(missing.values()) < sum(shard.rows for shard in manifest.shards) and not allow_uncaptioned:
        counts = ", ".join(f"{rows:,} of {manifest.rows(config):,} in {config}" for config, rows in missing.items())
        raise ReelsetError(
            f"{folder.path} is only partly captioned. Rows without text: {counts}. "
            f"Run `reelset caption {path}`, or add --allow-uncaptioned."
        )


def check_intact(folder: Folder, progress: Progress) -> None:
    if not (result := verify(folder.path, progress)).ok:
        raise ReelsetError(
            f"{folder.path} fails `reelset verify`:\n  "
            + "\n  ".join(result.problems[:10])
            + "\nRestore those files from a copy, or build again in a new folder. `reelset card` mends the card."
        )
