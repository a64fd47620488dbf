"""Parts: immutable files of extracted rows. Media bytes come first, then a JSON index, then its length."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO, Self

from reelset.builder.extract.outcome import writing
from reelset.loaders.columns import Config, Row

# A row of the index. Each media cell is [offset, size, extension].
Entry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Media:
    data: bytes
    extension: str


class PartWriter:
    """Appends rows to new files in a folder. A file counts only once `close` has returned its name."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self._folder, self._prefix = folder, prefix
        self._file: BinaryIO | None = None
        self._index: dict[str, list[Entry]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with suppress(OSError):
                Path(self._file.name).unlink()
                self._file.close()

    @property
    def has_rows(self) -> bool:
        return bool(self._index)

    @writing()
    def add(self, config: str, row: Row) -> None:
        if self._file is None:
            self._file = (self._folder / f"{self._prefix}.{token_hex(6)}.part").open("xb")
        entry = dict(row)
        for name, value in row.items():
            if isinstance(value, Media):
                entry[name] = [self._file.tell(), len(value.data), value.extension]
                self._file.write(value.data)
        self._index.setdefault(config, []).append(entry)

    @writing()
    def close(self) -> list[str]:
        """Finish the current file, if there is one; later rows start another. Whoever records its name syncs it."""
        if (file := self._file) is None:
            return []
        index = json.dumps(self._index).encode()
        with file:
            file.write(index + len(index).to_bytes(8))
        self._file, self._index = None, {}
        return [Path(file.name).name]


def read_index(part: Path) -> dict[Config, list[Entry]]:
    with part.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        size = int.from_bytes(file.read(8))
        file.seek(-8 - size, os.SEEK_END)
        return json.loads(file.read(size))


def media_size(entry: Entry) -> int:
    return sum(value[1] for value in entry.values() if isinstance(value, list))


def read_row(part: Path, entry: Entry) -> Row:
    row = dict(entry)
    with part.open("rb") as file:
        for name, value in entry.items():
            if isinstance(value, list):
                offset, size, extension = value
                file.seek(offset)
                row[name] = {"bytes": file.read(size), "path": f"{entry['id']}.{extension}"}
    return row
