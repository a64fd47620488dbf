"""The parsers of our own take any bytes."""

import av
from hypothesis import given, settings
from hypothesis import strategies as st

from reelset.builder.media.bitstream import for_codec

codecs = st.sampled_from(["h264", "hevc"])
records = st.binary(max_size=60) | st.binary(max_size=60).map(lambda rest: b"\1" + rest)


@settings(max_examples=500)
@given(codecs, records, st.binary(min_size=1, max_size=80), st.booleans())
def test_any_header_and_packet(codec, record, data, opens):
    bitstream, packet = for_codec(codec, record), av.Packet(data)
    joined = bitstream.join(packet, bitstream.headers()(packet), opens)
    assert joined == b"" or joined.startswith(b"\0\0\0\1")


@given(st.lists(st.binary(max_size=300).map(lambda body: b"\x41" + body), min_size=1), st.sampled_from([2, 4]))
def test_slices_pass_unchanged_whatever_their_length_size(slices, size):
    record = bytes([1, 100, 0, 30, 0xFC | size - 1, 0xE0, 0])
    packet = av.Packet(b"".join(len(each).to_bytes(size) + each for each in slices))
    assert for_codec("h264", record).join(packet, None, False) == b"".join(b"\0\0\0\1" + each for each in slices)
