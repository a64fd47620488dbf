"""The one way out. yt-dlp gets this handler alone, so each request, redirect and fragment passes the same checks."""

import http.client
import io
import random
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry
from yt_dlp.networking import Request
from yt_dlp.networking._requests import RequestsHTTPAdapter, RequestsRH, RequestsSession
from yt_dlp.networking.exceptions import HTTPError
from yt_dlp.utils.networking import select_proxy

from reelset.builder.fetch.causes import Refusal, status_cause
from reelset.builder.fetch.robots import ROBOTS_BYTES, Robots, check_tags
from reelset.builder.fetch.visit import Visit
from reelset.builder.sources.remote import AGENT

_BUSY = (429, 500, 502, 503, 504)
_LONGEST_PAUSE = 24 * 3600


class Shared:
    """What all threads of a rank have in common."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.robots = Robots()
        self.tls: dict[object, Any] = {}  # loading the certificates is slow


class GuardedRH(RequestsRH):
    """Serves one download at a time: that of `visit`."""

    visit: Visit

    def __init__(self, shared: Shared, **options: Any) -> None:
        super().__init__(**options)
        self.shared = shared

    def robots_txt(self, url: str) -> str:
        polite, self.visit.polite = self.visit.polite, False
        try:
            with super()._send(Request(url, headers={"User-Agent": AGENT})) as reply:
                return reply.read(ROBOTS_BYTES).decode("utf-8-sig", "replace")
        except HTTPError as error:
            error.close()
            if error.status in _BUSY or error.status >= 500:
                raise Refusal(status_cause(error.status), f"HTTP {error.status} for its robots.txt") from None
            return ""
        finally:
            self.visit.polite = polite

    def _create_instance(self, cookiejar: Any, legacy_ssl_support: bool | None = None) -> requests.Session:
        with self.shared.lock:
            if legacy_ssl_support not in self.shared.tls:
                self.shared.tls[legacy_ssl_support] = self._make_sslcontext(legacy_ssl_support=legacy_ssl_support)
        adapter = _Adapter(self, ssl_context=self.shared.tls[legacy_ssl_support], source_address=self.source_address)
        session = RequestsSession()
        session.adapters = {"http://": adapter, "https://": adapter}
        session.headers, session.cookies, session.trust_env = (
            requests.structures.CaseInsensitiveDict(),
            cookiejar,
            False,
        )
        return session


class _Adapter(RequestsHTTPAdapter):
    def __init__(self, handler: GuardedRH, **options: Any) -> None:
        super().__init__(max_retries=Retry(False), **options)
        self._handler = handler

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        visit, url = self._handler.visit, request.url or ""
        host = urlsplit(url).hostname or ""
        visit.check_name(host)
        is_polite = visit.polite and visit.settings.robots
        if is_polite:
            self._handler.shared.robots.check(url, self._handler.robots_txt)
        visit.landed = url
        for attempt in count(1):
            visit.hosts.wait(host)
            visit.restart_clock()
            reply = super().send(request, **options)
            if reply.status_code not in _BUSY:
                break
            asked = _retry_after(reply)
            seconds = 2 ** (attempt - 1) * random.uniform(0.5, 1) if asked is None else asked
            if asked is not None or reply.status_code == 429:  # that is for all of us, and not for this link alone
                visit.hosts.pause(host, seconds)
            reply.close()
            if attempt == visit.settings.attempts or seconds > visit.settings.max_wait_seconds:
                wish = "" if asked is None else f", with Retry-After of {asked:.0f} s"
                raise Refusal(status_cause(reply.status_code), f"HTTP {reply.status_code} from {host}{wish}")
            visit.hosts.sleep(seconds)
        if is_polite and reply.status_code < 300:
            check_tags(reply.raw.headers.getlist("X-Robots-Tag"))
        if reply.is_redirect:  # requests would read its body, however long, into memory
            reply.raw.close()
            reply._content, reply._content_consumed = b"", True
        read = reply.raw.read
        reply.raw.read = lambda *args, **kwargs: visit.count(read(*args, **kwargs))
        return reply

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        pool = super().get_connection_with_tls_context(request, verify, proxies, cert)
        if "ConnectionCls" not in vars(pool):
            is_proxied = bool(select_proxy(request.url, proxies))
            pool.ConnectionCls = partial(_connection, pool.ConnectionCls, self._handler, is_proxied)
        return pool


def _retry_after(reply: requests.Response) -> float | None:
    with suppress(KeyError, InvalidHeader, ValueError, OverflowError):
        return min(Retry().parse_retry_after(reply.headers["Retry-After"]), _LONGEST_PAUSE)
    return None


def _connection(kind: Any, handler: GuardedRH, is_proxied: bool, **options: Any) -> Any:
    connection = kind(**options)
    connect = connection._new_conn

    def checked() -> socket.socket:
        """The name may resolve differently now than when it was checked, so look again before sending a byte."""
        opened = connect()
        try:
            handler.visit.check_address(connection.host, opened.getpeername()[0])
        except BaseException:
            opened.close()
            raise
        return opened

    def response(*args: Any, **kwargs: Any) -> http.client.HTTPResponse:
        reply = http.client.HTTPResponse(*args, **kwargs)
        reply.fp = io.BufferedReader(_Metered(reply.fp.detach(), handler.visit), 1 << 16)
        return reply

    connection.response_class, connection._new_conn = response, connect if is_proxied else checked
    return connection


class _Metered(io.RawIOBase):
    """Sees each piece as it arrives, headers included. A socket's own time-out misses a server that trickles."""

    def __init__(self, raw: Any, visit: Visit) -> None:
        self._raw, self._visit = raw, visit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        began = time.monotonic()
        size = self._raw.readinto(buffer)
        self._visit.received(size, time.monotonic() - began)
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()
