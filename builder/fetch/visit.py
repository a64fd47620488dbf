"""The rules and the running totals of one download, which every one of its requests answers to."""

import socket
from dataclasses import dataclass, field

from reelset.builder.fetch.addresses import is_public
from reelset.builder.fetch.causes import Refusal
from reelset.builder.fetch.hosts import Hosts
from reelset.builder.fetch.settings import DownloadSettings

PAGE_BYTES = 100_000_000  # pages and playlists are held in memory


@dataclass
class Visit:
    settings: DownloadSettings
    hosts: Hosts
    any_host: bool = False  # may be private
    own_host: str | None = None  # may be private, as the user typed it
    polite: bool = False  # whether robots.txt and X-Robots-Tag apply
    landed: str = ""  # the last address asked for
    _room: float = 0
    _limit: str = ""
    _checked: set[str] = field(default_factory=set)
    _seconds: float = 0
    _bytes: int = 0

    def trusts(self, host: str) -> bool:
        return self.any_host or host == self.own_host

    def check_name(self, host: str) -> None:
        """Before connecting. Behind a proxy this is the only check, and a name may resolve there alone."""
        if self.trusts(host) or host in self._checked:
            return
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except OSError, UnicodeError:
            return
        for *_, address in found:
            self.check_address(host, str(address[0]))
        self._checked.add(host)

    def check_address(self, host: str, address: str) -> None:
        if not (self.trusts(host) or is_public(address)):
            raise Refusal("private address", f"{host} is not on the public internet; --allow-private-hosts allows it")

    def expect_pages(self) -> None:
        self._room, self._limit = PAGE_BYTES, f"its pages are past {PAGE_BYTES / 1e6:g} MB"

    def expect_media(self) -> None:
        self._room, self._limit = self.settings.max_mb * 1e6, f"it is past download.max_mb={self.settings.max_mb:g}"

    def check_size(self, size: float) -> None:
        if size > self._room:
            raise Refusal("too large", self._limit)

    def count(self, data: bytes) -> bytes:
        """Of a reply's body, after any decompression."""
        self.check_size(len(data))
        self._room -= len(data)
        return data

    def received(self, size: int, seconds: float) -> None:
        """Of one read from a socket. Only time spent waiting for the server counts against it."""
        self.hosts.sleep(0)
        self._seconds, self._bytes = self._seconds + seconds, self._bytes + size
        if self._seconds > self.settings.timeout_seconds:
            if (speed := self._bytes / self._seconds / 1000) < self.settings.min_kb_per_second:
                raise Refusal("timed out", f"the reply trickled at {speed:.2g} kB/s")
            self.restart_clock()

    def restart_clock(self) -> None:
        self._seconds, self._bytes = 0, 0
