"""Judging a finished row: the still filters first, then the user's own."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from reelset.builder.extract.outcome import SourceError
from reelset.builder.extract.parts import Media
from reelset.builder.filters.own import OwnFilter
from reelset.builder.filters.settings import Filters
from reelset.loaders.columns import Config, Row


class Heard(NamedTuple):
    samples: np.ndarray  # mono, 16-bit
    rate: int


def still_flaw(scores: Row, settings: Filters) -> str | None:
    """In this order, as a plain picture has no edges either."""
    if settings.max_text_cover is not None and scores["text_cover"] > settings.max_text_cover:
        return "covered in text"
    if settings.max_plain_colour is not None and scores["plain_colour"] > settings.max_plain_colour:
        return "plain colour"
    if settings.min_sharpness is not None and scores["sharpness"] < settings.min_sharpness:
        return "blurred"
    return None


def flaw_of(config: Config, row: Row, sound: Heard | None, settings: Filters) -> str | None:
    """The reason to drop a row, if there is one."""
    if "image" in row and (flaw := still_flaw(row, settings)):
        return flaw
    return next((str(each) for each in settings.own if not _keeps(each, _decoded(config, row, sound))), None)


def _keeps(own: OwnFilter, row: Row) -> bool:
    try:
        verdict = own.function()(row)
    except Exception as error:
        raise SourceError("filter error", f"{own} on a {row['config']} row: {type(error).__name__}: {error}") from error
    if not isinstance(verdict, bool | np.bool_):
        raise SourceError("filter error", f"{own} gave {verdict!r:.80} for a {row['config']} row, not True or False")
    return bool(verdict)


def _decoded(config: Config, row: Row, sound: Heard | None) -> Row:
    """A copy, so that a filter cannot change what is stored."""
    cells: dict[str, Any] = {name: cell.data if isinstance(cell, Media) else cell for name, cell in row.items()}
    if "image" in cells:
        image = cv2.imdecode(np.frombuffer(cells["image"], np.uint8), cv2.IMREAD_COLOR)
        cells["image"] = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    if sound:
        cells |= {"audio": sound.samples / np.float32(32768), "sample_rate": sound.rate}
    return cells | {"config": config}
