"""A clip's picture and sound as an MP4 file that starts at zero and carries no tags."""

import io
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av

from reelset.builder.extract.parts import Media
from reelset.builder.media.clip import Sample, Target
from reelset.builder.media.clock import SECOND, rescale
from reelset.builder.media.encode import BARE, add_sound_encoder, encode_sound
from reelset.builder.media.encoders import add_video_stream
from reelset.builder.media.packets import Coded
from reelset.builder.media.sound import Sound, Style
from reelset.builder.media.source import Source

_RATE = 120_000  # divides evenly by all common frame rates, NTSC's too
# Some sources declare their colours only in the container.
_OPTIONS = BARE | {"movie_timescale": str(_RATE), "movflags": "+write_colr"}
_OPTIONS |= {"max_interleave_delta": "0"}  # the muxer holds all of the sound until the picture comes
_WARM_UP = {"aac": 45_000, "opus": 80_000}  # the codecs whose packets are kept, and the ticks they need to settle


def mp4(
    target: Target, samples: list[Sample], start: int, end: int, source: Source, sound: Sound | None
) -> tuple[Media, bool]:
    """The file, and whether it has sound."""
    file = io.BytesIO()
    with av.open(file, "w", "mp4", container_options=_OPTIONS) as container:
        stream = add_video_stream(container, target.codec, target.look)
        stream.time_base = Fraction(1, _RATE)
        heard = _sound_packets(container, source, sound, start, end) if sound else []
        container.mux([*heard, *_picture_packets(stream, samples, start, end, target.codec == "h264")])
    return Media(file.getvalue(), "mp4"), bool(heard)


def _picture_packets(
    stream: Any, samples: list[Sample], start: int, end: int, all_sets_first: bool
) -> Iterator[av.Packet]:
    shown = [rescale(sample.time - start, _RATE) for sample in samples]
    slots = [*sorted(shown), rescale(end - start, _RATE)]
    lead = max(slot - time for slot, time in zip(slots, shown, strict=False))  # decoding runs this far ahead
    unit = stream.time_base
    for place, sample in enumerate(samples):
        data = sample.bitstream.join(sample.packet, sample.headers, sample.opens)
        if place == 0 and all_sets_first:  # the track's header is made from this packet, and some players read no other
            others = dict.fromkeys(each.headers for each in samples if each.headers and each.headers != sample.headers)
            data = b"".join(others) + data
        packet = _packet(stream, data, shown[place], slots[place + 1] - slots[place], unit)
        packet.dts, packet.is_keyframe = slots[place] - lead, sample.headers is not None
        yield packet


def _sound_packets(container: Any, source: Source, sound: Sound, start: int, end: int) -> list[Any]:
    """Add the sound track, and return its packets."""
    packets, unbroken = sound.packets(start, end)
    if not (packets and source.sound and packets[-1].time + packets[-1].duration > start):
        return []
    decoder = sound.stream.codec_context
    if unbroken and (warm_up := _WARM_UP.get(decoder.codec.canonical_name)):
        kept = [coded for coded in packets if coded.time + coded.duration > start - warm_up]
        return list(_copied(container, sound.stream, kept, start, end))
    style = Style(
        44_100 if decoder.sample_rate == 44_100 else 48_000, "mono" if decoder.layout.nb_channels == 1 else "stereo"
    )
    samples = Sound(source.sound.stream, iter(packets), [style], False).read(
        style, start, rescale(end - start, style.rate)
    )
    stream = add_sound_encoder(container, "aac", style, {"aac_coder": "fast", "b": 64_000 * samples.shape[1]})
    return encode_sound(stream, samples, style)


def _copied(container: Any, template: Any, packets: list[Coded], start: int, end: int) -> Iterator[av.Packet]:
    """Packets before zero are warm-up: the edit list hides them, to the sample."""
    stream = container.add_stream_from_template(template)
    rate = template.codec_context.sample_rate
    stream.time_base = Fraction(1, rate)
    unit = stream.time_base
    times = [rescale(coded.time - start, rate) for coded in packets]
    times.append(rescale(min(end, packets[-1].time + (packets[-1].duration or SECOND)) - start, rate))
    for place, coded in enumerate(packets):
        times[place + 1] = max(times[place + 1], times[place] + 1)
        yield _packet(stream, bytes(coded.packet), times[place], times[place + 1] - times[place], unit)


def _packet(stream: Any, data: bytes, time: int, duration: int, unit: Any) -> av.Packet:
    packet: av.Packet = av.Packet(data)
    packet.stream, packet.time_base = stream, unit
    packet.pts, packet.dts, packet.duration, packet.is_keyframe = time, time, duration, True
    return packet
