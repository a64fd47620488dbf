"""What a site allows: robots.txt (RFC 9309) and the X-Robots-Tag header."""

import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from protego import Protego

from reelset.builder.fetch.causes import Refusal
from reelset.builder.sources.remote import AGENT

ROBOTS_BYTES = 512 * 1024
_KEPT_SECONDS = 24 * 3600
_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


@dataclass
class _Site:
    lock: threading.Lock = field(default_factory=threading.Lock)
    rules: Protego | None = None
    until: float = 0


class Robots:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._site = lru_cache(4096)(lambda origin: _Site())

    def check(self, url: str, read: Callable[[str], str]) -> None:
        """`read` fetches a robots.txt. It raises if the server cannot say, and then nothing is allowed for now."""
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        with self._lock:
            site = self._site(origin)
        with site.lock:
            if site.rules is None or time.monotonic() > site.until:
                site.rules, site.until = Protego.parse(read(f"{origin}/robots.txt")), time.monotonic() + _KEPT_SECONDS
        if not site.rules.can_fetch(url, AGENT):
            raise Refusal("opted out", f"the robots.txt of {parts.hostname} disallows it")


def check_tags(headers: list[str]) -> None:
    """A header may address one robot, as in "otherbot: noindex, noai"."""
    for header in headers:
        agent = AGENT
        for part in header.lower().split(","):
            name, colon, rest = (each.strip() for each in part.partition(":"))
            if colon and name not in _WITH_VALUES and re.fullmatch(r"[\w*.-]+", name):
                agent, name = name, rest
            if agent in (AGENT, "*") and (found := re.search(r"\bno(image)?ai\b", name)):
                raise Refusal("opted out", f"its server sends X-Robots-Tag: {found[0]}")
