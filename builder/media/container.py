"""Opening an untrusted file."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from reelset.builder.extract.outcome import SourceError

# Self-contained formats only. Playlists and scripts (hls, dash, concat, sdp) name other files and addresses.
# MP4's own references to other files are off unless `enable_drefs` is set.
FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,asf,ogg,ivf,mxf,nut,rm,dv,gif,yuv4mpegpipe,wtv,"
    "h264,hevc,m4v,mpegvideo,obu,av1,mp3,aac,ac3,eac3,flac,wav,w64,aiff,caf,amr,wv"
)
_HARMLESS = re.compile(r"SEI|mmco|reference frames .* exceeds max|VUI|Opus packet header|Dolby|DOVI|RPU|T\.35")

# FFmpeg reports much damage only in its log, so the log is collected for `complaints`, and never printed.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False


def complaints(log: list[tuple[int, str, str]]) -> list[str]:
    """The messages of a captured log that mean lost or wrong data."""
    return [message.strip() for _, _, message in log if not _HARMLESS.search(message)]


def open_input(path: str, max_pixels: int) -> tuple[InputContainer, list[str]]:
    """The container, and what FFmpeg found wrong with the packets that it read to probe it."""
    # "sortdts" reads an AVI by its index, so that damage does not shift the times of all that follows it.
    guards = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "fflags": "+sortdts"}
    with av.logging.Capture() as log:
        try:
            # Probing decodes a few frames, so it gets the limit too. The prefix keeps "a:b.mp4" from naming a protocol.
            container = av.open(f"file:{path}", "r", options={"max_pixels": max_pixels}, container_options=guards)
        except av.FFmpegError as error:
            said = complaints(log)
            if any("whitelist" in message for message in said):
                raise SourceError("not a video", f"its format, {log[0][1]}, is not one that reelset reads") from None
            cause = (
                "damaged" if any("moov atom" in message for message in said) and _starts_as_mp4(path) else "not a video"
            )
            raise SourceError(cause, "; ".join([*said[:2], error.strerror or ""])) from None
    check_size(complaints(log))
    return container, complaints([entry for entry in log if entry[1] == container.format.name])


def _starts_as_mp4(path: str) -> bool:
    """FFmpeg misses the index of an MP4 that was cut short, but also of any text that is named like one."""
    with open(path, "rb") as file:
        return file.read(8)[4:] == b"ftyp"


def may_be_joined(container: InputContainer) -> bool:
    """Whether files of this format still play when put end to end, as transport streams do."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


def check_size(said: list[str]) -> None:
    for message in said:
        if "exceeds specified max pixel count" in message:
            raise SourceError("too large", f"{message.partition(' exceeds')[0]} is past limits.max_pixels")


def detached(stream: Any) -> Any:
    """A copy of a stream's settings that outlives its container, with a decoder of its own that has seen nothing."""
    copy = av.open(io.BytesIO(), "w", "null").add_stream_from_template(stream, opaque=True)
    decoder = copy.codec_context
    copy.time_base = decoder.pkt_timebase = stream.time_base
    decoder.codec_tag, decoder.thread_count = stream.codec_context.codec_tag, 1
    return copy


def demux(container: InputContainer, streams: list[Any]) -> Iterator[av.Packet]:
    """The packets of some streams, up to the end of the file or of what can be read of it."""
    for stream in container.streams:
        if stream not in streams:
            stream.discard = av.stream.Discard.all
    try:
        for packet in container.demux(streams):
            if packet.size:
                yield packet
    except av.FFmpegError as error:
        if isinstance(error, MemoryError) or error.errno in (5, 116):  # EIO, ESTALE: the disk's fault, not the file's
            raise
        av.logging.log(av.logging.ERROR, "demux", str(error))
