"""Stopping early when nearly all downloads fail for one cause."""

from collections import Counter, deque

from reelset.builder.extract.outcome import Outcome

_NEARLY_ALL = 0.9
_MOST_PATIENCE = 10
_CHOSEN = ("licence", "filtered")  # by the user's own filters
_ADVICE = {
    "private address": "If you trust the table, pass --allow-private-hosts --retry-failed.",
    "rate limit": "Wait, or lower download.per_host or download.per_host_per_minute.",
    "sign-in wall": "If you have an account, pass its cookies with --yt-dlp.",
    "unreachable": "Check this machine's network. Where there is none, use `reelset download` elsewhere.",
    "site error": "Sites change often: try `pip install -U yt-dlp`.",
}


class Watch:
    """A run that has gone well needs more failures, so that one dead site in a long list does not end it."""

    def __init__(self, least: int | None) -> None:
        self._least, self._successes = least or 0, 0
        self._causes: deque[str | None] = deque(maxlen=self._least * _MOST_PATIENCE)

    def verdict(self, outcome: Outcome) -> str | None:
        """Take note of a download's outcome, and say why the run should stop, if it should."""
        if not self._least or outcome.cause in _CHOSEN:
            return None
        self._causes.append(cause := outcome.cause)
        self._successes += cause is None
        window = min(max(self._least, self._successes), self._least * _MOST_PATIENCE)
        if cause is None or len(self._causes) < window:
            return None
        if (count := Counter(list(self._causes)[-window:])[cause]) < _NEARLY_ALL * window:
            return None
        sentences = [
            f"Stopped early: {count} of the last {window} downloads failed as {cause!r}.",
            _ADVICE.get(cause),
            "The other sources wait for the next run. To go on regardless, pass --set download.stop_after=null.",
        ]
        return " ".join(filter(None, sentences))
