"""Where a table's rows point. A table may come from a stranger, so its paths are confined."""

import os
import posixpath
from collections.abc import Iterator
from urllib.parse import unquote, urljoin, urlsplit

import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.sources.links import links
from reelset.builder.sources.platforms import WATCH
from reelset.builder.sources.remote import is_remote
from reelset.builder.sources.rows import Container, Kind, files, stored, with_given
from reelset.builder.sources.secrets import Secrets
from reelset.builder.sources.urls import is_web
from reelset.builder.tables.values import Complain, changed

_BARE_LINK = r"^(www\.[\w.-]+\.[a-z]{2,}|youtu\.be|(m\.)?youtube\.com|vimeo\.com|dai\.ly)/"
_NOT_PLAIN = r"^[/.]|/[/.]|/$|[\\:]"
_LINK = r"^[A-Za-z][A-Za-z0-9+.-]+://"
_STORE = r"^(?i:file|s3a?|gs|gcs|az|abfss?|hf)://"  # these are read with the user's own rights


class Places:
    def __init__(self, table: Container, root: str | None, secrets: Secrets) -> None:
        self._table, self._secrets = table, secrets
        self._base = root or posixpath.dirname(table.location)
        self._from_web = not root and is_web(table.location)

    def rows(
        self, cells: pa.Array, given: pa.Array | None, has_ids: bool, has_spans: bool, complain: Complain
    ) -> Iterator[pa.Table]:
        if has_ids:
            is_id = pc.match_substring_regex(cells, r"^[\w-]{11}$")
            cells = pc.if_else(is_id, pc.binary_join_element_wise(WATCH, cells, ""), cells)
        cells = changed(cells, pc.match_substring_regex(cells, _BARE_LINK), lambda link: f"https://{link}")
        is_link = pc.and_not(pc.match_substring_regex(cells, _LINK), pc.match_substring_regex(cells, _STORE))
        if self._from_web:
            cells = changed(cells, pc.invert(is_link), lambda path: urljoin(self._table.location, path))
            is_link = pc.is_valid(cells)
        if is_link.true_count:
            found = links(cells.filter(is_link), self._table.collection, Kind.LINK, self._secrets, exact=has_spans)
            yield with_given(found, given and given.filter(is_link))
        if is_link.false_count:
            is_path = pc.invert(is_link)
            paths = self._paths(cells.filter(is_path), pc.indices_nonzero(is_path), complain)
            if is_remote(self._base):
                base = Container(self._base, self._table.collection)
                found = stored([(path, 0, "") for path in paths], base, self._secrets)
            else:
                found = files(paths, self._base, self._table.collection, Kind.LISTED)
            yield with_given(found, given and given.filter(is_path))

    def _paths(self, cells: pa.Array, rows: pa.Array, complain: Complain) -> list[str]:
        inside, names = posixpath.join(self._base, ""), cells.to_pylist()
        normal = _normal_address if is_remote(inside) else os.path.normpath
        paths = [inside + name for name in names]
        for number in pc.indices_nonzero(pc.match_substring_regex(cells, _NOT_PLAIN)).to_pylist():
            if "://" in (name := names[number]) or "\\" in name:
                name = _respelled(name, inside)
            paths[number] = normal(name if name[0] == "/" or "://" in name else inside + name)
            if not paths[number].startswith(inside):
                hint = "Pass --root with a folder that holds all of the table's files"
                complain(rows[number].as_py(), f"names {name}, which is outside {self._base}. {hint}")
        return paths


def _normal_address(address: str) -> str:
    """Or nothing for a chain such as "a::b", with which fsspec would open another place."""
    scheme, separator, path = address.partition("://")
    return "" if "::" in path else scheme + separator + posixpath.normpath(path)


def _respelled(name: str, inside: str) -> str:
    """A file: link, or a path as Windows writes it."""
    if name.lower().startswith("file://"):
        return unquote(urlsplit(name).path) or "/"
    return name if os.path.lexists(os.path.join(inside, name)) else name.replace("\\", "/")
