"""Objects of a store, and members of archives and Parquet files, copied to a local file."""

import errno
import io
import json
import lzma
import tarfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.extract.outcome import OutputError, SourceError, writing
from reelset.builder.fetch.causes import plain
from reelset.builder.fetch.settings import DownloadSettings
from reelset.builder.sources.remote import seekable

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, pa.ArrowInvalid)


class Store:
    """One thread's reader. It keeps the last archive open, as the next member is most likely in it too."""

    def __init__(self, settings: DownloadSettings) -> None:
        self._max_mb = settings.max_mb
        self._stack = ExitStack()
        self._location: str | None = None
        self._opened: Any = None
        self._group: tuple[int, pa.ChunkedArray] | None = None

    def close(self) -> None:
        self._stack.close()
        self._location = self._opened = self._group = None

    def copy(self, location: str, is_member: bool, target: Path) -> None:
        try:
            with self._member(*json.loads(location)) if is_member else seekable(location) as file:
                self._write(file, target)
        except SourceError, OutputError:
            raise
        except Exception as error:  # each store's client has errors of its own
            self.close()
            raise SourceError(_cause(error), plain(getattr(error, "strerror", None) or str(error))) from None

    def _member(self, container: str, way: str, *place: Any) -> IO[bytes]:
        if container != self._location:
            self.close()
            file = self._stack.enter_context(seekable(container))
            opener: Any = {"zip": zipfile.ZipFile, "parquet": pq.ParquetFile}.get(way)
            self._opened = self._stack.enter_context(opener(file) if opener else tarfile.open(fileobj=file))  # noqa: SIM115
            self._location = container
        if way == "zip":
            return self._opened.open(*place)
        if way == "parquet":
            column, group, row = place
            if self._group is None or self._group[0] != group:
                self._group = None
                self._group = group, self._opened.read_row_group(group, [column], use_threads=False)[column]
            return io.BytesIO((self._group[1][row].as_py() or {}).get("bytes") or b"")
        self._opened.fileobj.seek(*place)
        return self._opened.extractfile(tarfile.TarInfo.fromtarfile(self._opened))

    def _write(self, file: IO[bytes], target: Path) -> None:
        size = 0
        with writing():
            target.touch()
        while block := file.read(1 << 23):
            if (size := size + len(block)) > self._max_mb * 1e6:
                raise SourceError("too large", f"it is past download.max_mb={self._max_mb:g}")
            with writing(), target.open("ab") as copy:
                copy.write(block)


def _cause(error: Exception) -> str:
    if isinstance(error, _DAMAGE):
        return "damaged"
    if isinstance(error, FileNotFoundError):
        return "missing"
    return (
        "forbidden"
        if getattr(error, "errno", 0) == errno.EACCES or isinstance(error, PermissionError)
        else "unreadable"
    )
