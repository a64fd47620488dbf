"""Video encoders: quick ones for the edges of a copied clip, and the recipe's for whole clips."""

import io
import os
from fractions import Fraction
from functools import cache
from typing import Any, get_args

import av

from reelset.builder.extract.settings import Video
from reelset.builder.media.bitstream import Codec
from reelset.builder.media.clock import SECOND
from reelset.builder.media.look import Look, Turn

os.environ.setdefault("SVT_LOG", "1")  # SVT-AV1 prints its settings unless told to print errors only

_PRESETS = get_args(Video.model_fields["preset"].annotation)
_X264_EDGE = "sps-id=7:8x8dct=1:deblock=0,0"  # the track declares its first frame's profile, and this makes that High
_X265 = "log-level=none:pools=none:frame-threads=1:info=0:open-gop=0"


def _edge(codec: Codec) -> tuple[str, dict[str, Any]]:
    """Near to lossless, with no frames held back. The H.264 sets get an id that the source's are unlikely to have."""
    return {
        "h264": ("libx264", {"preset": "ultrafast", "tune": "zerolatency", "crf": 20, "x264-params": _X264_EDGE}),
        "hevc": ("libx265", {"preset": "ultrafast", "tune": "zerolatency", "crf": 19, "x265-params": _X265}),
        "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": 8, "crf": 22, "lag-in-frames": 0}),
        "av1": ("libsvtav1", {"preset": 13, "crf": 22, "svtav1-params": "lp=1:pred-struct=1:rtc=1:scm=0"}),
    }[codec]


def _whole(codec: Codec, settings: Video) -> tuple[str, dict[str, Any]]:
    effort = _PRESETS.index(settings.preset)
    name, options = {
        "h264": ("libx264", {"preset": settings.preset}),
        "hevc": ("libx265", {"preset": settings.preset, "x265-params": _X265}),
        "vp9": ("libvpx-vp9", {"deadline": "realtime" if effort < 4 else "good", "cpu-used": 8 - effort}),
        "av1": ("libsvtav1", {"preset": 12 - effort, "svtav1-params": "lp=1"}),
    }[codec]
    return name, {"crf": settings.crf, **options}  # type: ignore[dict-item]


def open_encoder(codec: Codec, look: Look, frame_ticks: int, settings: Video | None) -> Any:
    """An encoder for frames of a look. Without settings it is for an edge."""
    name, options = _whole(codec, settings) if settings else _edge(codec)
    encoder: Any = av.CodecContext.create(name, "w")
    _describe(encoder, look)
    encoder.sample_aspect_ratio = look.declared_shape  # a change of it would restart the decoder in mid-clip
    encoder.time_base = Fraction(1, SECOND)
    encoder.framerate = Fraction(min(240, max(1, round(SECOND / frame_ticks))))
    encoder.bit_rate = 0
    encoder.gop_size = 250
    encoder.thread_count = 1  # the same bytes on every machine
    encoder.options = options
    return encoder


def add_video_stream(container: Any, codec: Codec, look: Look) -> Any:
    """A stream for ready packets. `add_stream` would start an encoder, and `add_mux_stream` takes no colours."""
    stream = container.add_stream_from_template(_template(codec))
    _describe(stream.codec_context, look)
    if look.turn != Turn():
        stream.set_display_matrix(look.turn.matrix)
    return stream


@cache
def _template(codec: Codec) -> Any:
    return av.open(io.BytesIO(), "w", "mp4").add_stream(_edge(codec)[0])


def _describe(context: Any, look: Look) -> None:
    context.width, context.height, context.pix_fmt = look.width, look.height, look.format
    context.colorspace, context.color_range = look.matrix, look.range
    context.color_trc, context.color_primaries = look.transfer, look.primaries
