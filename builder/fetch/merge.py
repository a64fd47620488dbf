"""Picture and sound that a site serves apart, joined without encoding."""

import heapq
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av

from reelset.builder.extract.outcome import SourceError
from reelset.builder.media.container import demux, open_input


def merge(parts: list[Path], folder: Path, max_pixels: int) -> Path:
    with ExitStack() as stack:
        inputs = [stack.enter_context(open_input(str(part), max_pixels)[0]) for part in parts]
        streams = [
            each for container in inputs for each in (*container.streams.video[:1], *container.streams.audio[:1])
        ]
        is_mp4 = all(each.codec_context and each.codec_context.name in ("h264", "hevc", "aac") for each in streams)
        target = folder / ("media.mp4" if is_mp4 else "media.mkv")
        options = {"fflags": "+bitexact", "movie_timescale": "90000"}
        try:
            with av.open(str(target), "w", container_options=options) as output:
                copies: dict[Any, Any] = {each: output.add_stream_from_template(each, opaque=True) for each in streams}
                packets = (demux(each, [own for own in streams if own.container is each]) for each in inputs)
                for packet in heapq.merge(*packets, key=lambda each: (each.dts or each.pts or 0) * each.time_base):
                    packet.stream = copies[packet.stream]
                    output.mux(packet)
        except (av.FFmpegError, ValueError) as error:
            if isinstance(error, OSError):
                raise
            raise SourceError("codec error", f"its picture and sound cannot be joined: {error}") from None
    for part in parts:
        part.unlink()
    return target
