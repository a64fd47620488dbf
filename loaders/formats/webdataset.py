"""WebDataset tars. A row is its media files, `<id>.txt` once it has a caption, and `<id>.json` with the rest."""

import json
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from reelset.loaders.columns import Columns, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.formats.indexed import IndexedReader, IndexWriter, read_rows
from reelset.loaders.ranges import Ranges
from reelset.loaders.schema import card_features, media_names, plain_names

SUFFIX = ".tar"
INDEX = "__index__"  # `webdataset` and `datasets` both skip names of this form
BLOCK = tarfile.BLOCKSIZE
TAIL = 2 * BLOCK
BLANK = tarfile.TarInfo("").tobuf(tarfile.GNU_FORMAT)
BLANK_SUM = int(BLANK[148:154], 8) - sum(BLANK[124:135])  # its checksum, without the digits of its size
# The sound handler of `webdataset` knows Opus only by its container's extension.
RENAMED = {"opus": "ogg"}


def features(columns: Columns, recipe: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    codec = (recipe or {}).get("extract", {}).get("audio", {}).get("codec", "flac")
    extensions = {"image": "jpg", "video": "mp4", "audio": "wav" if "image" in columns else RENAMED.get(codec, codec)}
    files = card_features({extensions[columns[name]]: columns[name] for name in media_names(columns)})
    rest = {"name": "json", "struct": card_features({name: columns[name] for name in plain_names(columns)})}
    return [*files, *card_features({"txt": "string"}), rest, *card_features({"__key__": "string", "__url__": "string"})]


def write(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
    media, plain = media_names(columns), plain_names(columns)
    index = IndexWriter(columns)
    with path.open("wb", buffering=1 << 20) as file:
        for row in rows:
            if "." in (key := row["id"]) or "/" in key:
                raise ReelsetError(f"The id {key!r} cannot name a sample in a tar: it holds a dot or a slash.")
            offsets = {}
            for name in media:
                extension = row[name]["path"].rpartition(".")[2]
                offsets[name] = _add(file, f"{key}.{RENAMED.get(extension, extension)}", row[name]["bytes"])
            if row.get("text") is not None:
                _add(file, f"{key}.txt", row["text"].encode())
            _add(file, f"{key}.json", json.dumps({name: row.get(name) for name in plain}).encode())
            index.add(row, offsets)
        _add(file, INDEX, index.finish(file.tell() + BLOCK, BLOCK))
        file.write(bytes(TAIL))


def _add(file: BinaryIO, name: str, data: bytes) -> int:
    """Append a member, and return the offset of its data."""
    file.write(_header(name, len(data)))
    offset = file.tell()
    file.write(data)
    file.write(bytes(-len(data) % BLOCK))
    return offset


def _header(name: str, size: int) -> bytes:
    """What `tarfile` writes. For a short name it is filled in by hand, which takes a tenth of the time."""
    if len(encoded := name.encode()) > tarfile.LENGTH_NAME:
        member = tarfile.TarInfo(name)
        member.size = size
        return member.tobuf(tarfile.GNU_FORMAT, "utf-8")
    digits = b"%011o" % size
    checksum = b"%06o" % (BLANK_SUM + sum(encoded) + sum(digits))
    return b"".join((encoded, BLANK[len(encoded) : 124], digits, BLANK[135:148], checksum, BLANK[154:]))


def read(path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
    return read_rows(path, names, TAIL)


def reader(file: Ranges) -> IndexedReader:
    return IndexedReader(file, TAIL)
