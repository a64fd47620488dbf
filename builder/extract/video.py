"""One source from file to parts: one reader feeds every consumer that the chosen configs need."""

import hashlib
import json
import os
import stat
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from reelset.builder.cuts import lead_in, mark_cuts
from reelset.builder.duplicates.signature import SIGNATURE
from reelset.builder.duplicates.signer import Signer, sound_style
from reelset.builder.extract.borders import Borders
from reelset.builder.extract.consumer import Video
from reelset.builder.extract.given import Given
from reelset.builder.extract.keyframes import Keyframes
from reelset.builder.extract.listed import Listed, inside, listed_spans
from reelset.builder.extract.outcome import Outcome, SourceError, writing
from reelset.builder.extract.pairs import Pairs
from reelset.builder.extract.parts import PartWriter
from reelset.builder.extract.scenes import Scenes
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.extract.sounds import Windows
from reelset.builder.filters.examples import Examples
from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture
from reelset.builder.media.reader import NeedsOneThread, Reader
from reelset.builder.media.sound import Sound, Style
from reelset.builder.media.source import Source
from reelset.builder.runner.files import replacing


class Pulse:
    """Called often, to show that the work goes on. `share` says how far it is."""

    share = 0.0

    def __call__(self) -> None:
        pass


def extract_video(
    path: str,
    outcome: Outcome,
    folder: Path,
    settings: ExtractSettings,
    limits: Limits,
    pulse: Pulse,
    given: Given | None = None,
    threads: int = 1,
) -> None:
    """Write a file's rows as parts into a folder, and fill in the outcome. Decoder threads change no row."""
    check_file(path)
    try:
        _extract(Source(path, limits, pulse, threads), outcome, folder, settings, limits, pulse, given or Given())
    except NeedsOneThread:
        extract_video(path, outcome, folder, settings, limits, pulse, given)


def _extract(
    source: Source,
    outcome: Outcome,
    folder: Path,
    settings: ExtractSettings,
    limits: Limits,
    pulse: Pulse,
    given: Given,
) -> None:
    with source, ExitStack() as stack:
        reader = Reader(source, source.picture) if source.picture else None
        middle = (source.picture.start + source.picture.end) // 2 - source.origin if source.picture else 0
        parts = stack.enter_context(PartWriter(folder, str(outcome.index)))
        sound = open_sound(source, settings, stack)
        video_id = given.video_id or fingerprint(source.path, pulse)
        borders = Borders(reader, middle, settings)
        video = Video(video_id, settings, source, sound, borders, parts, given, outcome.source, _examples(folder))
        _add_consumers(video, reader)
        video.consumers.append(signer := Signer(video, sparse=not _needs_every_frame(video)))

        checkpoints = _Checkpoints(folder / f"{outcome.index}.checkpoint", video, outcome, limits.checkpoint_seconds)
        resume = checkpoints.restore()
        due = 0
        for picture in _pictures(video, reader, resume) if reader else ():
            for consumer in video.consumers:
                consumer.feed(picture)
            if picture.time >= due:
                due, pulse.share = picture.time + SECOND, picture.time / max(1, source.duration)
                video.forget_sound()
                checkpoints.save_if_due()
        for consumer in video.consumers:
            consumer.finish()
        if outcome.parts or parts.has_rows or not settings.configs:
            parts.add(SIGNATURE, signer.row())
        outcome.parts += parts.close()
    outcome.listed = bool(given.spans)
    outcome.detail = (reader and reader.damage) or source.damage
    if outcome.detail and not outcome.parts:
        raise SourceError("damaged", outcome.detail)
    outcome.video_id, outcome.duration = video.id, source.duration / SECOND
    outcome.dropped = {config: dict(reasons) for config, reasons in video.dropped.items()}


def fingerprint(path: str, pulse: Pulse) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
            pulse()
    return digest.hexdigest()[:20]


def _examples(parts: Path) -> Examples | None:
    """Only for a task of a dataset's own build, whose parts lie in its work folder."""
    work = parts.parent.parent
    return Examples(work) if work.name == ".reelset" else None


def check_file(path: str) -> None:
    info = os.stat(path)
    if stat.S_ISDIR(info.st_mode):
        os.listdir(path)  # a folder is planned only if it could not be listed: this raises the reason
    if not stat.S_ISREG(info.st_mode):
        raise SourceError("not a video", "it is not a regular file")
    if not info.st_size:
        raise SourceError("empty file", "it has no bytes")
    open(path, "rb").close()


def open_sound(source: Source, settings: ExtractSettings, stack: ExitStack) -> Sound | None:
    if source.sound is None or settings.configs == ("frame",):
        return None
    rates = {"audio-image-text": settings.pairs.sample_rate, "audio": settings.audio.sample_rate}
    styles = {Style(rate) for config, rate in rates.items() if config in settings.configs} | {sound_style(settings)}
    stream = source.reopen(source.sound)
    stack.enter_context(stream.container)
    return Sound(stream, source.packets(source.sound, stream), styles, keep_packets="video" in settings.configs)


def _add_consumers(video: Video, reader: Reader | None) -> None:
    """They finish in this order, so those that read sound past the picture's end come last."""
    settings, consumers = video.settings, video.consumers
    window = settings.audio.window_seconds
    if "frame" in settings.configs:
        consumers.append(Keyframes(video, reader))
    if "audio-image-text" in settings.configs:
        if reader and video.sound:
            consumers.append(Pairs(video))
        else:
            video.drop("audio-image-text", "no sound" if reader else "no picture")
    if video.given.spans:
        if {"video", "audio"} & {*settings.configs}:
            consumers.append(Listed(video, reader.bitstream if reader else None))
        return
    seconds, scenes = video.source.duration / SECOND, settings.scenes
    if seconds < scenes.min_video_seconds or seconds > (scenes.max_video_seconds or seconds):
        for config in ("video", "audio"):
            video.drop(config, "video too short" if seconds < scenes.min_video_seconds else "video too long")
        return
    scene_sounds = "audio" in settings.configs and not window
    if scene_sounds or "video" in settings.configs:
        consumers.append(Scenes(video, reader.bitstream if reader else None, scene_sounds))
    if "audio" in settings.configs and window:
        consumers.append(Windows(video, window))


def _needs_every_frame(video: Video) -> bool:
    return not video.settings.configs or any(isinstance(each, Scenes | Pairs | Listed) for each in video.consumers)


def _pictures(video: Video, reader: Reader, resume: tuple[int, Any] | None) -> Iterable[Picture]:
    """No more decoding and analysis than the consumers need."""
    kinds, spans = {type(consumer) for consumer in video.consumers}, listed_spans(video)
    start = max(resume[0] if resume else 0, spans[0].start if spans else 0)
    if Scenes in kinds or (Pairs in kinds and video.settings.pairs.within == "scenes"):
        scenes = video.settings.scenes
        pictures = mark_cuts(reader.pictures(start - lead_in(scenes)), scenes, video.borders.inside, resume)
    else:
        pictures = reader.pictures(start) if _needs_every_frame(video) else reader.keyframes(start)
    return inside(pictures, spans) if spans else pictures


class _Checkpoints:
    """Lets another worker go on with a long video where this one stopped."""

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
        self._outcome.parts += video.parts.close()
        saved = {
            "of": self._of,
            "time": earliest.time,
            "detector": earliest.detector,
            "states": [consumer.state() for consumer in video.consumers],
            "dropped": video.dropped,
            "parts": self._outcome.parts,
        }
        with writing(), replacing(self._path) as draft:
            draft.write_text(json.dumps(saved))
        self._due = time.monotonic() + self._seconds
