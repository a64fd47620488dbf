"""A few dropped rows of each config and reason, kept in the work folder for the user to look at."""

import json
import os
from base64 import b64encode
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any
from urllib.parse import quote, unquote

from xxhash import xxh3_64_hexdigest

from reelset.builder.extract.parts import Media
from reelset.builder.runner.files import names
from reelset.loaders.columns import Row

MOST = 12
_LARGEST_MEDIA = 1_000_000  # bytes


class Examples:
    """Of each kind, the rows whose ids hash lowest: a fair sample, the same in whatever order workers offer them."""

    def __init__(self, work: Path) -> None:
        self._root = work / "dropped"
        self._bars: dict[Path, str] = {}  # the highest hash kept, once a kind is full; it only ever falls

    def offer(self, config: str, reason: str, row_id: str, row: Callable[[], Row]) -> None:
        """`row` is called only if it is wanted. It gives `video_id`, `source`, times, scores and `Media` cells."""
        folder, name = self._root / config / quote(reason, safe=" "), xxh3_64_hexdigest(row_id.encode())
        if name > self._bars.get(folder, name):
            return
        held = names(folder)
        if len(held) >= MOST:
            self._bars[folder] = held[MOST - 1]
        if name in held or name > self._bars.get(folder, name):
            return
        text = json.dumps({"id": row_id} | {key: _stored(cell) for key, cell in row().items()})
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{token_hex(8)}.draft"
        draft.write_text(text)
        os.replace(draft, folder / name)  # not synced: an example lost in a crash costs nothing
        for surplus in names(folder)[MOST:]:
            (folder / surplus).unlink(missing_ok=True)

    def read(self) -> Iterator[tuple[str, str, Row]]:
        """Config, reason and row. A media cell is `{"extension": ..., "base64": ...}`."""
        return ((file.parts[-3], unquote(file.parts[-2]), row) for file, row in self._files())

    def forget(self, video_ids: Container[str]) -> None:
        for file, row in self._files():
            if row["video_id"] in video_ids:
                file.unlink(missing_ok=True)

    def _files(self) -> Iterator[tuple[Path, Row]]:
        for file in sorted(self._root.glob("*/*/[!.]*")):
            with suppress(FileNotFoundError, json.JSONDecodeError):  # displaced meanwhile, or cut short by a crash
                yield file, json.loads(file.read_bytes())


def _stored(cell: Any) -> Any:
    if not isinstance(cell, Media):
        return cell
    if len(cell.data) > _LARGEST_MEDIA:
        return None
    return {"extension": cell.extension, "base64": b64encode(cell.data).decode()}
