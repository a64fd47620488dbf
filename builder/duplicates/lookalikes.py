"""Copies whose picture was cropped, mirrored or written over. Embeddings of their stills stand in for the picture.

Embeddings cannot tell a fixed camera's moments apart, so such a copy must also agree in its sound, and in when its
picture moves.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
lazy import faiss

from reelset.builder.duplicates.agreement import stretches
from reelset.builder.duplicates.comparison import change, compare
from reelset.builder.duplicates.library import Copy
from reelset.builder.duplicates.signature import RATE, Signature
from reelset.builder.duplicates.tracks import Track, centred, dots, picture_track, sound_track

ALIKE = 0.8  # the cosine of two stills of one shot
_NEIGHBOURS = 8
_APART = 3 * RATE  # steps. Two copies' stills are not taken at the same moments
_PATTERN = 3 * RATE  # steps of movement that are compared at once


def stills_bytes(times: list[float], vectors: np.ndarray) -> bytes:
    """The width of a row, then for each still its time and its unit vector."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.append(unit.shape[1] + 1, np.column_stack([times, unit])).astype("<f4").tobytes()


def _parsed(stills: bytes) -> tuple[np.ndarray, np.ndarray]:
    values = np.frombuffer(stills, "<f4")
    table = values[1:].reshape(-1, int(values[0]))
    return (table[:, 0] * RATE).astype(int), np.ascontiguousarray(table[:, 1:])


class Lookalikes:
    def __init__(self, signature_of: Callable[[str], Signature]) -> None:
        self._signature_of = signature_of
        self._indexes: dict[int, tuple[Any, list[tuple[str, int]]]] = {}  # by width, as the model may have changed

    def add(self, video_id: str, stills: bytes | None) -> None:
        if not stills:
            return
        steps, vectors = _parsed(stills)
        if (width := vectors.shape[1]) not in self._indexes:
            self._indexes[width] = faiss.IndexHNSWFlat(width, 16, faiss.METRIC_INNER_PRODUCT), []
        index, owners = self._indexes[width]
        for vector in vectors:  # one at a time, or threads would build another graph in each run
            index.add(vector[None])
        owners += [(video_id, step) for step in steps.tolist()]

    def find(self, video_id: str, stills: bytes | None) -> list[Copy]:
        if not stills:
            return []
        steps, vectors = _parsed(stills)
        if vectors.shape[1] not in self._indexes:
            return []
        index, owners = self._indexes[vectors.shape[1]]
        cosines, numbers = index.search(vectors, _NEIGHBOURS)
        pairs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for place, column in np.argwhere((cosines >= ALIKE) & (numbers >= 0)).tolist():
            other, step = owners[numbers[place, column]]
            pairs[other].append((int(steps[place]), step))
        likeliest = sorted(pairs, key=lambda other: (-len(pairs[other]), other))[:_NEIGHBOURS]
        return [copy for other in likeliest for copy in self._copies(video_id, other, np.array(pairs[other]))]

    def _copies(self, video_id: str, other: str, pairs: np.ndarray) -> list[Copy]:
        ours, theirs = self._signature_of(video_id), self._signature_of(other)
        moves, sounds = (_movement(ours), _movement(theirs)), (sound_track(ours.sound), sound_track(theirs.sound))
        offsets = pairs[:, 1] - pairs[:, 0]
        tracks = sounds if len(ours.sound) and len(theirs.sound) else moves
        offset = _best_offset(*tracks, np.unique(offsets[:, None] + np.arange(-_APART, _APART + 1)))
        if (movement := compare(*moves, offset, ours.steps)) is None:
            return []
        picture = movement._replace(proof=movement.proof / 2)  # its steps overlap
        seen = pairs[abs(offsets - offset) <= _APART, 0] / RATE
        found = stretches(picture, compare(*sounds, offset, ours.steps), theirs.steps)
        return [Copy(other, each) for each in found if ((each.start <= seen) & (seen < each.end)).any()]


def _movement(signature: Signature) -> Track:
    """How much the picture changes in the seconds around each step, wherever in the picture that is."""
    picture = picture_track(signature.picture)
    changes = change(centred(picture.values))
    amount = np.log(dots(changes, changes) + picture.noise)
    near = np.arange(len(amount))[:, None] + np.arange(_PATTERN) - _PATTERN // 2
    inside = near.clip(0, max(0, len(amount) - 1))
    return Track(amount[inside], (picture.known[inside] & (near == inside)).all(axis=1), _PATTERN / 8)


def _best_offset(ours: Track, theirs: Track, offsets: np.ndarray) -> int:
    size = len(ours.values) + len(theirs.values) + 4 * _APART
    a, b = (np.fft.rfft(np.sign(change(centred(track.values))), size, axis=0) for track in (ours, theirs))
    return int(offsets[np.fft.irfft((a.conj() * b).sum(axis=1), size)[offsets % size].argmax()])
