"""One source from file to parts: one reader feeds every consumer that the chosen configs need."""

import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reelset.builder.cuts import lead_in, mark_cuts
from reelset.builder.duplicates.signature import SIGNATURE
from reelset.builder.duplicates.signer import Signer
from reelset.builder.extract.checkpoints import Checkpoints
from reelset.builder.extract.consumer import Video
from reelset.builder.extract.given import Given
from reelset.builder.extract.keyframes import Keyframes
from reelset.builder.extract.listed import Listed, inside, listed_spans
from reelset.builder.extract.outcome import Outcome, SourceError
from reelset.builder.extract.pairs import Pairs
from reelset.builder.extract.parts import PartWriter
from reelset.builder.extract.scenes import Scenes
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.extract.sounds import Windows
from reelset.builder.filters.examples import Examples
from reelset.builder.media.clock import SECOND
from reelset.builder.media.picture import Picture
from reelset.builder.media.reader import NeedsOneThread, Reader
from reelset.builder.media.source import Source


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
    examples: Examples | None = None,
) -> None:
    """Write a file's rows as parts into a folder, and fill in the outcome. Decoder threads change no row."""
    check_file(path)
    given = given or Given()
    try:
        with Source(path, limits, pulse, threads, folder) as source, PartWriter(folder, str(outcome.index)) as parts:
            video = Video.open(given.video_id or fingerprint(path, pulse), settings, source, parts, given)
            video.origin, video.examples = outcome.source, examples
            _extract(video, outcome, folder / f"{outcome.index}.checkpoint", limits, pulse)
    except NeedsOneThread:
        extract_video(path, outcome, folder, settings, limits, pulse, given, 1, examples)


def _extract(video: Video, outcome: Outcome, checkpoint: Path, limits: Limits, pulse: Pulse) -> None:
    source, reader, parts = video.source, video.reader, video.parts
    _add_consumers(video)
    video.consumers.append(signer := Signer(video, sparse=not _needs_every_frame(video)))

    checkpoints = Checkpoints(checkpoint, video, outcome, limits.checkpoint_seconds)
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
    if outcome.parts or parts.has_rows or not video.settings.configs:
        parts.add(SIGNATURE, signer.row())
    outcome.parts += parts.close()
    outcome.listed = bool(video.given.spans)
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


def check_file(path: str) -> None:
    info = os.stat(path)
    if stat.S_ISDIR(info.st_mode):
        os.listdir(path)  # a folder is planned only if it could not be listed: this raises the reason
    if not stat.S_ISREG(info.st_mode):
        raise SourceError("not a video", "it is not a regular file")
    if not info.st_size:
        raise SourceError("empty file", "it has no bytes")
    open(path, "rb").close()


def _add_consumers(video: Video) -> None:
    """They finish in this order, so those that read sound past the picture's end come last."""
    settings, consumers, reader = video.settings, video.consumers, video.reader
    window = settings.audio.window_seconds
    if "frame" in settings.configs:
        consumers.append(Keyframes(video))
    if "audio-image-text" in settings.configs:
        if reader and video.sound:
            consumers.append(Pairs(video))
        else:
            video.drop("audio-image-text", "no sound" if reader else "no picture")
    if video.given.spans:
        if {"video", "audio"} & {*settings.configs}:
            consumers.append(Listed(video))
        return
    seconds, scenes = video.source.duration / SECOND, settings.scenes
    if seconds < scenes.min_video_seconds or seconds > (scenes.max_video_seconds or seconds):
        for config in ("video", "audio"):
            video.drop(config, "video too short" if seconds < scenes.min_video_seconds else "video too long")
        return
    scene_sounds = "audio" in settings.configs and not window
    if scene_sounds or "video" in settings.configs:
        consumers.append(Scenes(video, scene_sounds))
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
