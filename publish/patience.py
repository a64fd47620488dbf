"""Calls to the Hub that wait out rate limits and outages, and explain what cannot be waited out."""

import json
import logging
import time
from collections.abc import Callable, Iterator

import httpx2
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import parse_ratelimit_headers

from reelset.loaders.errors import ReelsetError

RATE_LIMIT_SECONDS = 3 * 3600  # the limit on commits is counted by the hour
OUTAGE_SECONDS = 600
RESUME = "What was uploaded is kept: run the same command to go on."
LOG_IN = "Run `hf auth login` with a token that may write, or set HF_TOKEN."

# huggingface_hub reads the reply to a card's validation as JSON, even if it is a proxy's error page.
_BROKEN = (httpx2.TransportError, ConnectionError, TimeoutError, json.JSONDecodeError)
_NO_ROUTE = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.UnsupportedProtocol)
_log = logging.getLogger(__name__)


def patiently[T](call: Callable[[], T], first_contact: bool = False) -> T:
    """The call's result. It must be safe to repeat, even after it took effect and only its reply was lost.

    On `first_contact` a failure to connect means no network, which waiting does not cure.
    """
    waited, pause = 0.0, 1.0
    while True:
        try:
            return call()
        except Exception as error:
            cause = next((each for each in _causes(error) if isinstance(each, (HfHubHTTPError, *_BROKEN))), None)
            if cause is None or isinstance(error, ReelsetError):
                raise
            if isinstance(cause, OfflineModeIsEnabled) or (first_contact and isinstance(cause, _NO_ROUTE)):
                raise ReelsetError(f"Cannot reach the Hub: {cause}") from error
            trouble, patience, asked = _judge(cause)
            if waited >= patience:
                raise ReelsetError(f"The Hub {trouble}, also after {waited / 60:.0f} minutes. {RESUME}") from error
        wait = min(max(pause, asked), patience)
        _log.warning("The Hub %s. Trying again in %.0f s.", trouble, wait)
        time.sleep(wait)
        waited, pause = waited + wait, min(2 * pause, 60)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _judge(error: BaseException) -> tuple[str, float, float]:
    """What went wrong, for how long to keep trying, and how long the Hub asked us to wait."""
    if not isinstance(error, HfHubHTTPError):
        return f"gave no usable reply ({type(error).__name__})", OUTAGE_SECONDS, 0
    status, headers = error.response.status_code, error.response.headers
    asked = int(after) if (after := headers.get("Retry-After", "")).isdigit() else 0
    if status == 429:
        limit = parse_ratelimit_headers(headers)
        reset = limit.reset_in_seconds if limit and not limit.remaining else 0
        return "is limiting requests (429)", RATE_LIMIT_SECONDS, max(asked, reset)
    if status == 408 or status >= 500:
        return f"answered with error {status}", OUTAGE_SECONDS, asked
    advice = {401: LOG_IN, 412: f"Someone else changed the repository meanwhile. {RESUME}"}.get(status, "")
    reason = (error.server_message or error.response.reason_phrase).rstrip(".")
    raise ReelsetError(f"The Hub refused a request ({status}): {reason}. {advice}".strip()) from error
