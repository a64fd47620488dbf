"""Making awkward files out of rendered ones, without encoding again."""

import av


def remux(
    sources, target, change=lambda packet: packet, prepare=lambda container: None, adjust=id, format=None, **options
):
    """Copy the streams of one file or several. `change` may alter a packet, or return None to leave it out."""
    inputs = [av.open(str(source)) for source in (sources if isinstance(sources, list) else [sources])]
    with av.open(str(target), "w", format, container_options=options) as output:
        extra = prepare(output) or []
        streams = [
            {stream.index: output.add_stream_from_template(stream) for stream in each.streams} for each in inputs
        ]
        for stream in output.streams:
            adjust(stream)
        packets = list(extra)
        for container, own in zip(inputs, streams, strict=True):
            for packet in container.demux():
                if packet.size and change(packet) is not None:
                    packet.stream = own[packet.stream_index]
                    packets.append(packet)
        output.mux(packets)
    for container in inputs:
        container.close()
    return target


def join(pieces, target):
    """Transport streams end to end, as recorders and downloaders join them."""
    target.write_bytes(b"".join(piece.read_bytes() for piece in pieces))
    return target
