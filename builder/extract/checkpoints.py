"""Letting another worker go on with a long video where this one stopped."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from reelset.builder.extract.consumer import Video
from reelset.builder.extract.outcome import Outcome, writing
from reelset.builder.runner.files import replacing, sync


class Checkpoints:
    def __init__(self, path: Path, video: Video, outcome: Outcome, seconds: float) -> None:
        self._path, self._video, self._outcome, self._seconds = path, video, outcome, seconds
        self._due = time.monotonic() + seconds
        self._of = [video.id, video.source.duration, video.settings.model_dump_json()]

    def restore(self) -> tuple[int, Any] | None:
        """The time to be fed from, and the cut detector's state there."""
        saved = json.loads(self._path.read_bytes()) if self._path.exists() else None
        if saved is None or saved["of"] != self._of:
            return None
        for consumer, state in zip(self._video.consumers, saved["states"], strict=True):
            consumer.restore(state)
        self._video.forget_sound()
        self._video.dropped.update({config: Counter(reasons) for config, reasons in saved["dropped"].items()})
        self._outcome.parts = saved["parts"]
        return saved["time"], saved["detector"]

    def save_if_due(self) -> None:
        video = self._video
        marks = [consumer.bookmark for consumer in video.consumers]
        if time.monotonic() < self._due or not all(marks):  # a consumer has none until it has caught up
            return
        earliest = min((mark for mark in marks if mark), key=lambda mark: mark.time)
        closed = video.parts.close()
        self._outcome.parts += closed
        saved = {
            "of": self._of,
            "time": earliest.time,
            "detector": earliest.detector,
            "states": [consumer.state() for consumer in video.consumers],
            "dropped": video.dropped,
            "parts": self._outcome.parts,
        }
        with writing(), replacing(self._path) as draft, draft.open("w") as file:
            json.dump(saved, file)
            for part in closed:
                sync(self._path.with_name(part))
        self._due = time.monotonic() + self._seconds
