"""Files at addresses that the user typed: tables, archives, WAT files and stores."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

lazy import fsspec
lazy import requests
lazy from urllib3.util import Retry

from reelset.builder.extras import require_for
from reelset.builder.sources.urls import is_web, public_url, scrubbed
from reelset.loaders.errors import ReelsetError

AGENT = "reelset"
_TIMEOUT_SECONDS = 60


def is_remote(location: str) -> bool:
    scheme, found, _ = location.partition("://")
    return bool(found) and scheme.isascii() and scheme.isalnum() and scheme != "file"


def filesystem(location: str) -> tuple[Any, str]:
    """The fsspec file system of a location, and the path within it."""
    require_for(location)
    try:
        return fsspec.url_to_fs(location)
    except (ImportError, ValueError) as error:
        raise ReelsetError(f"Cannot open {public_url(location)}. {scrubbed(str(error))}") from None


def seekable(location: str) -> IO[bytes]:
    if not is_remote(location):
        return open(location, "rb")
    files, path = filesystem(location)
    return files.open(path, "rb", block_size=1 << 20)


@contextmanager
def stream(location: str) -> Iterator[IO[bytes]]:
    """A path or an address, to be read from start to end. A busy web server is asked again."""
    if not is_web(location):
        with seekable(location) as file:
            yield file
        return
    retry = Retry(8, connect=2, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        headers = {"User-Agent": AGENT, "Accept-Encoding": "identity"}
        try:
            reply = session.get(location, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        except requests.RequestException as error:  # its text holds the query
            raise OSError(f"cannot connect ({type(error).__name__})") from None
        with reply:
            if not reply.ok:
                raise OSError(f"HTTP {reply.status_code} {reply.reason}")
            reply.raw.auto_close = False
            yield io.BufferedReader(reply.raw, 1 << 20)


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Each store's client has errors of its own. Say which location it was, without its secrets."""
    try:
        yield
    except ReelsetError:
        raise
    except Exception as error:
        name = public_url(location) if is_web(location) else scrubbed(location)
        why = "it does not exist" if isinstance(error, FileNotFoundError) else scrubbed(str(error)) or repr(error)
        raise ReelsetError(f"Cannot read {name}: {why.rstrip('.')}.") from None
