"""The WAT files that paths, addresses and crawls' names stand for."""

import glob
import gzip
import os
import re
from collections.abc import Iterable

from xxhash import xxh3_64_intdigest

from reelset.builder.sources.remote import filesystem, is_remote, reading, stream
from reelset.builder.sources.urls import is_web
from reelset.loaders.errors import ReelsetError

MIRROR = "https://data.commoncrawl.org"
_CRAWL = re.compile(r"(?i)CC-MAIN-\d{4}-\d\d")
_WAT = (".wat.gz", ".wat")


def wat_files(inputs: Iterable[str], sample: int | None, seed: int, mirror: str) -> list[str]:
    """A larger sample of one seed holds a smaller one."""
    found = dict.fromkeys(file for each in inputs for file in _files(each, mirror.rstrip("/")))
    if not found:
        raise ReelsetError("Name WAT files, a folder of them, or a crawl such as CC-MAIN-2024-10.")
    if sample is None:
        return list(found)
    return sorted(found, key=lambda file: xxh3_64_intdigest(os.fsencode(f"{seed}/{os.path.basename(file)}")))[:sample]


def _files(given: str, mirror: str) -> list[str]:
    if _CRAWL.fullmatch(given) and not os.path.exists(given):
        given = f"{mirror}/crawl-data/{given.upper()}/wat.paths.gz"
    if given.endswith((".paths", ".paths.gz")):
        with reading(given), stream(given) as file:
            paths = (gzip.decompress(file.read()) if given.endswith(".gz") else file.read()).decode("utf-8-sig").split()
        return [path if is_remote(path) else f"{mirror}/{path}" for path in paths]
    if is_web(given):
        return [given]
    if is_remote(given := given.rstrip("/") or given):
        files, path = filesystem(given)
        with reading(given):
            paths = files.glob(path) if glob.has_magic(path) else files.find(path)
        found = [given.removesuffix(path) + each for each in paths if each.endswith(_WAT) or each == path]
    elif os.path.isdir(path := os.path.abspath(os.path.expanduser(given))):
        found = [each for each in glob.glob(f"{glob.escape(path)}/**", recursive=True) if each.endswith(_WAT)]
    else:
        found = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
    if not found:
        with reading(given):
            raise OSError("there is no WAT file")
    return sorted(found)
