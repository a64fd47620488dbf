"""AVT's statistics of sound: amplitudes and moments at each sample position, and the Acoustic Diversity Index."""

import math

import numpy as np
import pyarrow as pa
from scipy import fft, special

from reelset.analysis.reading import ahead, reading, sample_column
from reelset.analysis.statistics.figures import Diversity, Sound
from reelset.analysis.statistics.spread import Spread, distribution
from reelset.builder.progress import Progress
from reelset.builder.runner.launch import cores
from reelset.loaders.columns import Config
from reelset.loaders.location import Location
from reelset.loaders.samples import decode

LEVELS, COLUMNS = 256, 800  # of the amplitude picture
BANDS, BINS_IN_BAND, WINDOW_SECONDS = 32, 8, 0.032  # so that the bands are 250 Hz wide at any sample rate
ACTIVE_DB = -50
BLOCK_ROWS = 16  # worked on together, to stay in the processor's cache


def measure_sound(location: Location, config: Config, rows: int, seed: int, progress: Progress) -> Sound | None:
    """Of a random `rows`, or all: each pair's whole sound, or the first second of each sound that has one."""
    recipe = location.manifest.recipe.get("extract", {})
    seconds = recipe.get("pairs", {}).get("seconds", 1) if config == "audio-image-text" else 1
    wanted = min(rows, location.manifest.rows(config))
    total, done = None, 0
    batches = sample_column(location, config, "audio", wanted, seed)
    for count, sums in ahead(lambda cells: (len(cells), _sums(cells, seconds)), batches, min(cores(), 4)):
        total = total.merge(sums) if total and sums else total or sums
        progress(f"{config} sound", done := done + count, wanted, "rows")
    return total.result() if total else None


def _sums(cells: pa.ChunkedArray, seconds: float) -> _Sums | None:
    sounds = []
    for cell in cells.to_pylist():
        with reading(f"the sound {cell['path']}"):
            samples, rate = decode(cell["bytes"], seconds)
        if len(samples) >= (length := round(seconds * rate)):
            whole = samples if samples.dtype == np.int16 else (samples * 2**15).round().clip(-(2**15), 2**15 - 1)
            sounds.append(whole[:length].astype(np.int16, copy=False))
    return _Sums(sounds, rate) if sounds else None


class _Sums:
    def __init__(self, sounds: list[np.ndarray], rate: int) -> None:
        self._rate, self._rows, length = rate, len(sounds), len(sounds[0])
        self._powers = np.zeros((4, length))
        columns = min(COLUMNS, length)
        self._amplitudes = np.zeros((columns, LEVELS), np.int64)
        zero_cells = np.arange(length) * columns // length * LEVELS + LEVELS // 2
        active = []
        for start in range(0, len(sounds), BLOCK_ROWS):
            block = np.stack(sounds[start : start + BLOCK_ROWS])
            np.add.at(self._amplitudes.ravel(), (zero_cells + (block >> 8)).ravel(), 1)
            plain = block.astype(np.float64)
            squares = plain * plain
            self._powers[:2] += plain.sum(0), squares.sum(0)
            self._powers[2:] += np.einsum("rp,rp->p", squares, plain), np.einsum("rp,rp->p", squares, squares)
            active.append(_active_cells(block, rate))
        self._latest = np.concatenate(active)
        self._bands, self._per_row = self._latest.sum(0), Spread()
        self._per_row.add(_shannon(self._latest))

    def merge(self, other: _Sums) -> _Sums:
        self._rows += other._rows
        self._powers += other._powers
        self._amplitudes += other._amplitudes
        self._bands += other._bands
        self._per_row.add(_shannon(other._latest))
        return self

    def result(self) -> Sound:
        mean, second, third, fourth = self._powers / self._rows
        variance = second - mean**2
        variance[variance <= 1e-9 * second] = np.nan  # all rows agree at this position
        return Sound(
            rows=self._rows,
            sample_rate=self._rate,
            positions=len(mean),
            skew=distribution((third - 3 * mean * second + 2 * mean**3) / variance**1.5),
            excess_kurtosis=distribution(
                (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2 - 3
            ),
            diversity=self._diversity(),
            amplitudes=self._amplitudes.T,
        )

    def _diversity(self) -> Diversity | None:
        if not (per_row := self._per_row.result()):
            return None
        index, maximum = float(_shannon(self._bands[None])[0]), math.log(BANDS)
        level = ("low", "medium", "high")[min(2, int(3 * index / maximum))]
        shares = (self._bands / self._bands.sum()).tolist()
        return Diversity(index=index, maximum=maximum, level=level, band_shares=shares, per_row=per_row)


def _active_cells(block: np.ndarray, rate: int) -> np.ndarray:
    """For each row and band, the cells of the spectrogram that lie within 50 dB of the row's loudest."""
    size, bins = round(rate * WINDOW_SECONDS), BANDS * BINS_IN_BAND
    count = block.shape[1] // size
    hann = np.hanning(size + 1)[:-1].astype(np.float32)
    spectra = fft.rfft(block[:, : count * size].reshape(len(block), count, size) * hann)
    levels = np.abs(spectra[..., 1 : bins + 1])
    loudest = levels.max((1, 2), keepdims=True, initial=0)
    by_bin = np.zeros((len(block), bins), np.int64)
    by_bin[:, : levels.shape[2]] = (levels > loudest * 10 ** (ACTIVE_DB / 20)).sum(1, dtype=np.int32)
    return by_bin.reshape(len(block), BANDS, BINS_IN_BAND).sum(2)


def _shannon(counts: np.ndarray) -> np.ndarray:
    """Of each row that counts anything."""
    counts = counts[counts.any(1)]
    return special.entr(counts / counts.sum(1, keepdims=True)).sum(1)
