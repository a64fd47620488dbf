"""What a dataset may not hold: servers, model paths and trust in remote code. The work folder keeps them.

A work folder may come from a stranger, inside a download. So what it says counts only where it was written.
"""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from reelset.builder.captions.spec import Spec
from reelset.builder.folder import Folder
from reelset.builder.runner.files import replacing
from reelset.loaders.columns import Config
from reelset.loaders.manifest import Manifest


def remember(folder: Folder, name: str, facts: BaseModel) -> None:
    with replacing(folder.work / "captioners" / f"{name}.json") as file:
        file.write_text(json.dumps({"inode": folder.work.stat().st_ino, "facts": facts.model_dump()}))


def recall(folder: Folder, name: str) -> Any:
    with suppress(FileNotFoundError):
        kept = json.loads((folder.work / "captioners" / f"{name}.json").read_bytes())
        if kept.get("inode") == folder.work.stat().st_ino:  # a move keeps it, and a copy does not
            return kept["facts"]
    return None


def in_use(folder: Folder, manifest: Manifest, config: Config, column: str) -> Spec | None:
    """The captioner that wrote most of a column, with its server or path if this machine remembers them."""
    rows: Counter[str] = Counter()
    for shard in manifest.shards_of(config):
        if held := shard.filled.get(column):
            rows[held.by] += held.rows
    if not rows:
        return None
    signature = rows.most_common(1)[0][0]
    try:
        if facts := recall(folder, signature):
            return Spec.model_validate(facts)
        return Spec.of(manifest.annotators[signature])
    except ValidationError:  # another kind of annotator
        return None
