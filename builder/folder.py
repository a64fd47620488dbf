"""A dataset folder and its work state."""

import hashlib
import os
import re
from pathlib import Path
from typing import cast

from reelset.builder.recipe import Recipe, differences
from reelset.builder.runner.files import commit, names, replacing
from reelset.builder.runner.rank import Rank
from reelset.builder.runner.store import StorePath
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import MANIFEST, Manifest

WORK = ".reelset"


class Folder:
    """`path` is a local folder, or an address such as s3://bucket/name.

    All ranks see `shared`. `work` is for what one machine needs; it is `shared` unless the dataset is in a store.
    """

    def __init__(self, path: str | Path) -> None:
        self.is_remote = bool(re.match(r"[a-z][a-z0-9]+://", str(path)))
        if self.is_remote:
            cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()
            self.work = cache / "reelset" / hashlib.sha256(str(path).rstrip("/").encode()).hexdigest()[:16] / WORK
            self.path = cast(Path, StorePath.open_url(str(path), self.work / "copies"))
            self.shared = self.path / WORK
        else:
            self.path = Path(path).expanduser()
            if ":" in str(self.path):  # pyarrow would read "run:1/…" as an address
                self.path = self.path.absolute()
            self.work = self.shared = self.path.absolute() / WORK
        self.plans = self.shared / "plans"  # which sources were asked for
        self.extract = self.shared / "extract"  # the board of extraction tasks
        self.parts = self.shared / "parts"  # rows that wait to be packed, by task
        self.notes = self.shared / "notes"  # annotations that wait to be packed, by shard
        self.removals = self.shared / "removals"  # videos that wait to be taken out
        self.rounds = self.shared / "rounds"  # a board for each round of packing
        self.ledger = self.shared / "ledger"  # what became of each source, by round
        self._started = self.shared / "started" / "recipe.json"

    def rank(self) -> Rank:
        """Join the work on this folder, as a context manager."""
        return Rank(self.work, self.shared)

    def manifest(self) -> Manifest:
        if not self.is_packed() and self._started.exists():
            raise ReelsetError(f"The build in {self.path} is unfinished. Run the same `reelset build` again.")
        return Manifest.read(self.path)

    def is_packed(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def recipe(self) -> Recipe | None:
        """The recipe that the folder was last built with."""
        if self.is_packed():
            recipe = Recipe.model_validate(self.manifest().recipe)
        elif self._started.exists():
            recipe = Recipe.model_validate_json(self._started.read_bytes())
        else:
            return None
        # The folder may be a stranger's: it must not name a server for our key, or allow remote code.
        return recipe.model_copy(update={"caption": recipe.caption.public()})

    def check_is_ours(self) -> None:
        """Refuse a path that holds anything but a dataset of ours."""
        if self.path.is_file():
            raise ReelsetError(f"{self.path} is a file. Name a new or empty folder for the dataset.")
        # Listed first: another rank may start the dataset at any moment, and it creates the work state first.
        entries = [name for name in names(self.path) if name != "lost+found"]
        if entries and not self.is_packed() and not self._started.exists():
            raise ReelsetError(
                f"{self.path} holds other files ({', '.join(entries[:3])}) and is not a reelset dataset. "
                "Name a new or empty folder."
            )

    def start(self, rank: Rank, recipe: Recipe) -> None:
        """Bind the folder to how its rows are extracted and stored, or check that the recipe agrees with that."""
        if self.recipe() is None:
            draft = rank.draft()
            with replacing(draft / self._started.name) as file:
                file.write_text(recipe.model_dump_json())
            commit(draft, self._started.parent)
        bound = self.recipe() or recipe
        sections = {"extract": True, "pack": {"format"}}
        old, new = (each.model_dump(mode="json", include=sections) for each in (bound, recipe))  # type: ignore[arg-type]
        if changed := differences(old, new):
            raise ReelsetError(
                f"{self.path} was built with other settings, and rows of two kinds would mix:\n  "
                + "\n  ".join(changed)
                + "\nBuild into a new folder, or leave these settings as they were."
            )
        if not (ignore := self.work / ".gitignore").exists():
            ignore.write_text("*\n")
