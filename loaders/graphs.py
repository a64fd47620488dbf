"""FFmpeg's filters on decoded pictures."""

from collections.abc import Iterable

from av.filter import Graph


def filter_chain(
    width: int, height: int, pixel_format: str, matrix: int, colour_range: int, steps: Iterable[tuple[str, str | None]]
) -> Graph:
    """One thread takes pictures of this kind through the steps, each a filter's name and its arguments."""
    graph = Graph()
    graph.threads = 1
    first = graph.add(
        "buffer",
        f"video_size={width}x{height}:pix_fmt={pixel_format}:time_base=1/1000000:"
        f"colorspace={matrix}:range={colour_range}",
    )
    graph.link_nodes(first, *(graph.add(*step) for step in steps), graph.add("buffersink")).configure()
    return graph
