"""Plots as image files, for where a page's own charts cannot go."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reelset.analysis.page.charts import amplitude_picture
from reelset.analysis.statistics.figures import ConfigFigures, Distribution, Figures

BLUE, AMBER = "#3659d9", "#e39a3b"
BARS = 8
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names and words are the users' own
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}


@contextmanager
def drawing(file: Any, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width, height), dpi=130, layout="constrained")
        yield figure
        figure.savefig(file, format="png", metadata={"Software": None})


def overview(figures: Figures) -> bytes:
    """One row of plots for the sources, and one for each config."""
    with drawing(file := io.BytesIO(), 11, 2 * (1 + len(figures.configs))) as figure:
        grid = figure.add_gridspec(1 + len(figures.configs), 4)
        videos = [("Videos by duration", figures.video_duration)]
        for facet, shares in list(figures.shares.items())[-3:]:
            videos.append((f"Videos by {facet}", {share.name: share.videos for share in shares[:BARS]}))
        for column, (title, counts) in enumerate(videos):
            _bars(figure.add_subplot(grid[0, column]), title, counts)
        for row, (name, config) in enumerate(figures.configs.items(), 1):
            _config((figure.add_subplot(grid[row, column]) for column in range(4)), name, config)
    return file.getvalue()


def _config(axes: Iterator[Any], name: str, config: ConfigFigures) -> None:
    dropped = dict(list(config.dropped.items())[:BARS])
    _bars(next(axes), f"{name}: rows", {"kept": config.rows} | dropped, [BLUE] + [AMBER] * len(dropped))
    if config.length:
        _histogram(next(axes), "Length in seconds", config.length)
    elif config.sound:
        extent = (0, config.sound.positions, -(2**15), 2**15)
        (picture := next(axes)).imshow(amplitude_picture(config.sound.amplitudes), aspect="auto", extent=extent)
        picture.set_title("Amplitudes by sample position")
    else:
        _bars(next(axes), "Videos by their number of rows", config.rows_per_video)
    if text := config.text:
        _histogram(next(axes), "Words per caption", text.words_per_caption, shift=0.5)
        _bars(next(axes), "Top words, % of captions", {word.name: word.percent for word in text.top_words[:BARS]})


def _bars(axes: Any, title: str, values: Mapping[str, float], colours: str | list[str] = BLUE) -> None:
    labels = [name if len(name) <= 24 else f"{name[:23]}…" for name in values]
    axes.barh(range(len(values)), list(values.values()), tick_label=labels, color=colours, height=0.7)
    axes.set(title=title, ylim=(max(len(values), 4) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))


def _histogram(axes: Any, title: str, found: Distribution, shift: float = 0) -> None:
    edges = np.array(found.edges) - shift
    axes.bar(edges[:-1], found.counts, np.diff(edges) * 0.9, align="edge", color=BLUE, edgecolor=BLUE, linewidth=0.3)
    axes.set_title(title)
    axes.margins(x=max(0.02, (6 / len(found.counts) - 1) / 2))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool(shift), min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
