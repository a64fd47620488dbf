"""Why a download failed, and whether another try could end differently."""

import re

from reelset.builder.extract.outcome import SourceError
from reelset.builder.fetch.licenses import is_allowed
from reelset.builder.fetch.settings import Access, DownloadSettings
from reelset.builder.sources.urls import scrubbed

UNLICENSED = "no licence is stated"

_STATUSES = {401: "sign-in wall", 402: "sign-in wall", 403: "forbidden", 404: "gone", 408: "timed out", 410: "gone"}
_STATUSES |= {429: "rate limit", 451: "blocked region"}

# Sites say "unavailable" or "sign in" beside the real reason, so the first match counts.
_MESSAGES = {
    "blocked region": r"(in|from) your (country|location|region|area)|geo.?(restrict|block)",
    "rate limit": r"rate.?limit|too many requests|try again later",
    "private": r"private (video|account|post)|(is|marked|set to) private",
    "sign-in wall": r"sign.?in|log.?in|logged.in|registered users|members|subscri|password|cookies|captcha|anti-bot",
    "unsupported stream": r"\bffmpeg\b",
    "protected": r"\bDRM\b",
    "live": r"live event|premieres? in|not currently live|will begin",
    "gone": r"removed|deleted|terminated|no longer (available|exists)|not exist|not found|(video|is) unavailable",
    "not a video": r"unsupported url|no (video|media)\b|not a valid url|is not a video",
    "cut short": r"incomplete ?read|more expected|too short|downloaded \d+ bytes|not get any data|file is empty",
    "timed out": r"timed out",
}


class Refusal(BaseException):
    """Ends a download from inside a request. It is no `Exception`, so yt-dlp neither swallows nor retries it."""

    def __init__(self, cause: str, detail: str) -> None:
        self.error = SourceError(cause, detail)


def check_license(stated: str | None, settings: DownloadSettings) -> None:
    if not is_allowed(stated, settings.licenses):
        raise SourceError("licence", stated or UNLICENSED)


def status_cause(status: int) -> str:
    return _STATUSES.get(status, "server error" if status >= 500 else "request refused")


def message_cause(message: str) -> str | None:
    return next((cause for cause, signs in _MESSAGES.items() if re.search(signs, message, re.IGNORECASE)), None)


def plain(message: str) -> str:
    """A library's message without colours, advice on bug reports, or any link's query."""
    message = re.sub(r"\x1b\[[\d;]*m|ERROR: |; please report this issue.*", "", message, flags=re.DOTALL)
    return " ".join(re.sub(r"\?\S*=\S*", "", scrubbed(message)).split())[:400]


def can_change(cause: str, detail: str, settings: DownloadSettings, access: Access) -> bool:
    """For a link. What only the user's own options can change is tried again once they differ."""
    if cause == "licence":
        return detail == UNLICENSED or is_allowed(detail, settings.licenses)
    depends = {
        "private": bool(access.yt_dlp),
        "private address": access.allow_private_hosts,
        "opted out": not settings.robots,
    }
    return depends.get(cause, cause not in ("gone", "not a video", "protected"))
