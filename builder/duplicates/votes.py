"""From hits in an index to suggestions of which videos line up, and how."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

_SURE = 7  # bits; a hit this close has two votes


class Ballots(NamedTuple):
    """One for each hit."""

    videos: np.ndarray  # that asked
    steps: np.ndarray
    numbers: np.ndarray  # of the hashes that were found
    owners: np.ndarray
    offsets: np.ndarray
    bits: np.ndarray


def suggestions(ballots: Ballots, enough: np.ndarray) -> list[np.ndarray]:
    """For each video, the rows of owner, offset and own step that have `enough` votes, the likeliest first."""
    order = np.lexsort((ballots.bits << 32 | ballots.steps, ballots.videos << 32 | ballots.numbers))
    order = order[_starts(ballots.videos[order], ballots.numbers[order])]  # each hash that was found votes once
    order = order[np.lexsort((ballots.offsets[order], ballots.videos[order] << 32 | ballots.owners[order]))]
    is_first = _starts(ballots.videos[order], ballots.owners[order], ballots.offsets[order])
    own = np.bincount(np.cumsum(is_first) - 1, 1 + (ballots.bits[order] <= _SURE))
    videos, steps, _, owners, offsets, _ = (each[order[is_first]] for each in ballots)
    # A copy's steps fall between ours, so its votes go to two offsets. The one with more of its own stands for both.
    touches = ~_starts(videos, owners, offsets - np.arange(len(offsets)))[1:]
    before, after = np.zeros((2, len(own)))
    before[1:], after[:-1] = own[:-1] * touches, own[1:] * touches
    votes = before + own + after
    chosen = np.flatnonzero((votes >= enough[videos]) & (own > before) & (own >= after))
    chosen = chosen[np.lexsort((-own[chosen], -votes[chosen], videos[chosen]))]
    rows = np.column_stack([owners[chosen], offsets[chosen], steps[chosen]])
    bounds = videos[chosen].searchsorted(np.arange(len(enough) + 1)).tolist()
    return [rows[start:stop] for start, stop in pairwise(bounds)]


def _starts(*columns: np.ndarray) -> np.ndarray:
    """Where any of the columns has another value than in the row before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([each[1:] != each[:-1] for each in columns], axis=0)
    return starts
