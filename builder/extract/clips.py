"""Starting a clip, and writing it as a `video` row."""

from typing import Any

from reelset.builder.extract.consumer import Video
from reelset.builder.media.clip import Clip, Target
from reelset.builder.media.look import WHOLE
from reelset.builder.media.mp4 import mp4
from reelset.builder.media.picture import Picture

_UNSCORED: dict[str, Any] = {"motion": None, "brightness": None}


def new_clip(video: Video, first: Picture) -> Clip:
    settings = video.settings.video
    box = WHOLE if settings.crop == "none" else video.borders.of_video(first)
    return Clip(Target.choose(first.look, box, video.reader.bitstream if video.reader else None, settings), settings)


def keep_clip(video: Video, first: Picture, clips: list[Clip], end: int, **more: Any) -> None:
    """One row of clips that follow each other. `more` goes to `Video.keep`."""
    target = clips[0].target
    samples = [sample for clip in clips for sample in clip.samples()]
    media, has_audio = mp4(target, samples, first.time, end, video.source, video.sound)
    width, height = target.look.size
    box = video.borders.of_video(first) if video.settings.video.crop == "none" else WHOLE
    place: dict[str, Any] = dict(
        zip(("box_left", "box_top", "box_width", "box_height"), box.pixels(width, height), strict=True)
    )
    facts: dict[str, Any] = {"width": width, "height": height, "frames": len(samples), "has_audio": has_audio}
    video.keep("video", picture=first, video=media, start=first.time, end=end, **facts, **place, **(_UNSCORED | more))
