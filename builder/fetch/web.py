"""One thread's client for links: files are fetched directly, and pages and playlists through yt-dlp."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from yt_dlp import YoutubeDL
from yt_dlp.networking import Request
from yt_dlp.networking.exceptions import HTTPError, IncompleteRead, RequestError, TransportError
from yt_dlp.utils import GeoRestrictedError, UnsupportedError, YoutubeDLError

from reelset.builder.extract.outcome import SourceError, writing
from reelset.builder.fetch.causes import check_license, message_cause, plain, status_cause
from reelset.builder.fetch.fetched import Fetched
from reelset.builder.fetch.network import GuardedRH, Shared
from reelset.builder.fetch.options import yt_dlp_options
from reelset.builder.fetch.settings import Access
from reelset.builder.fetch.sites import from_site
from reelset.builder.fetch.visit import Visit
from reelset.builder.recipe import Recipe
from reelset.builder.sources.media import MEDIA_SUFFIXES, url_suffix
from reelset.builder.sources.remote import AGENT
from reelset.loaders.errors import ReelsetError

_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?a-zA-Z]|#EXTM3U)")
_SIGN_IN_FORM = re.compile(rb"(?i)<input[^>]+type=.?password")
_SIGN_IN_PATH = re.compile(r"(?i)\b(log.?in|sign.?in|oauth2?|sso|auth)\b")
_OTHER_TYPES = re.compile(r"image/(?!gif)|application/(pdf|json|zip)")


class Clients:
    """Makes the first client at once, so that options which yt-dlp refuses stop the run and fail no source."""

    def __init__(self, recipe: Recipe, access: Access) -> None:
        self._recipe, self._shared, self._options = recipe, Shared(), yt_dlp_options(recipe, access)
        try:
            self.new().hang_up()
        except YoutubeDLError as error:
            raise ReelsetError(f"yt-dlp cannot start with these options: {plain(str(error))}") from None

    def new(self) -> Client:
        with self._shared.lock:
            return Client(self._options, self._recipe, self._shared)


class Client(YoutubeDL):
    def __init__(self, options: dict[str, Any], recipe: Recipe, shared: Shared) -> None:
        self._recipe, self._shared = recipe, shared
        super().__init__(dict(options), auto_init=False)
        self._handler: GuardedRH = self._request_director.handlers[GuardedRH.RH_KEY]

    def build_request_director(self, handlers: Any, preferences: Any = None) -> Any:
        return super().build_request_director([partial(GuardedRH, self._shared)])

    def hang_up(self) -> None:
        """Not `close`, with which every thread of every rank would rewrite the user's cookie file."""
        self._request_director.close()

    def fetch(self, url: str, license: str | None, folder: Path, visit: Visit) -> Fetched:
        """`license` is what the user's table says."""
        self._handler.visit = visit
        try:
            return self._fetch(url, license, folder, visit)
        except (YoutubeDLError, ValueError) as error:
            raise failure(error) from None
        finally:
            if visit.own_host:  # no other link may inherit a connection to it
                self._handler._clear_instances()

    def _fetch(self, url: str, license: str | None, folder: Path, visit: Visit) -> Fetched:
        extractor = None if url_suffix(url) in MEDIA_SUFFIXES else self.extractor_for(url)
        page = None if extractor else self._direct(url, license, folder, visit)
        if isinstance(page, Path):
            return Fetched(page)
        moved = urlsplit(visit.landed).path != urlsplit(url).path and _SIGN_IN_PATH.search(urlsplit(visit.landed).path)
        try:
            return from_site(self, url, extractor or self.extractor_for(url), license, folder, visit, self._recipe)
        except YoutubeDLError as error:
            if page and (moved or _SIGN_IN_FORM.search(page)) and failure(error).cause == "not a video":
                raise SourceError("sign-in wall", "the link leads to a page that asks to sign in") from None
            raise

    def extractor_for(self, url: str) -> Any:
        if not self._ies:
            with self._shared.lock:
                self.add_default_info_extractors()
        with self._shared.lock:  # or each thread would compile all the patterns
            found = (each for key, each in self._ies.items() if key not in ("Generic", "UnsupportedURL"))
            extractor = next((each for each in found if each.suitable(url)), None)
        return extractor if extractor is None or isinstance(extractor, type) else type(extractor)

    def _direct(self, url: str, license: str | None, folder: Path, visit: Visit) -> Path | bytes:
        """The file, or the start of the page that the link turned out to be."""
        for attempt in range(1, visit.settings.attempts):
            try:
                return self._get(url, license, folder, visit)
            except TransportError as error:
                if failure(error).cause == "timed out":
                    raise
                visit.hosts.sleep(attempt / 4)
        return self._get(url, license, folder, visit)

    def _get(self, url: str, license: str | None, folder: Path, visit: Visit) -> Path | bytes:
        visit.polite = True
        visit.expect_media()
        with self.urlopen(Request(url, headers={"User-Agent": AGENT, "Accept-Encoding": "identity"})) as reply:
            with suppress(ValueError):
                visit.check_size(int(reply.get_header("Content-Length") or 0))
            block = reply.read(1 << 16)
            if _PAGE.match(block):
                return block
            if _OTHER_TYPES.match(kind := reply.get_header("Content-Type") or ""):
                raise SourceError("not a video", f"its type is {plain(kind)}")
            check_license(license, visit.settings)
            suffix = next((each for each in map(url_suffix, (url, reply.url)) if each in MEDIA_SUFFIXES), "")
            with writing():
                file = (target := folder / f"media{suffix}").open("wb", buffering=0)
            with file:
                while block:
                    with writing():
                        while block:
                            block = block[file.write(block) :]
                    block = reply.read(1 << 18)
        return target


def failure(error: BaseException) -> SourceError:
    """A site's own words come first. It may well answer 403 or 404 for a video that is private or blocked."""
    chain = list(_chain(error))
    message = plain(str(error))
    if full := next((each for each in chain if isinstance(each, OSError) and each.errno in (28, 122)), None):
        with writing():
            raise full
    said = message_cause(re.sub(r"^\[[^]]*\] \S*: |HTTP Error \d+.*|\S+://\S+", "", message))
    for each in chain:
        if isinstance(each, GeoRestrictedError):
            return SourceError("blocked region", message)
        if isinstance(each, UnsupportedError):
            return SourceError("not a video", "yt-dlp finds no video on the page")
        if isinstance(each, HTTPError):
            own = said if each is not error and said != "not a video" else None
            return SourceError("request refused" if each.redirect_loop else own or status_cause(each.status), message)
        if isinstance(each, IncompleteRead):
            return SourceError("cut short", message)
    if any(isinstance(each, TimeoutError) for each in chain):
        return SourceError("timed out", "the server did not answer in time")
    if any(isinstance(each, TransportError) for each in chain):
        reason = next((each for each in reversed(chain) if isinstance(each, OSError)), error)
        return SourceError("cut short" if "Connection broken" in message else "unreachable", plain(str(reason)))
    if isinstance(error, RequestError | ValueError):
        return SourceError("bad link", message)
    status = re.search(r"HTTP Error (\d+)", message)
    return SourceError(said or (status_cause(int(status[1])) if status else "site error"), message)


def _chain(error: Any) -> Iterator[BaseException]:
    for _ in range(12):
        if not isinstance(error, BaseException):
            return
        yield error
        inner = (getattr(error, "exc_info", None) or (None, None))[1]
        error = (
            getattr(error, "cause", None)
            or (inner if inner is not error else None)
            or error.__cause__
            or error.__context__
        )
