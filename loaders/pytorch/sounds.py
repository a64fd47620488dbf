"""Sounds as padded batches of samples, and their log-mel spectrograms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torchaudio.transforms import MelSpectrogram

from reelset.loaders.pytorch.resample import resample
from reelset.loaders.pytorch.store import Store
from reelset.loaders.samples import decode

FLOOR_DB = -100
BANDS_AT_ONCE = 16
MARGIN_SECONDS = 0.05  # decoded past a cut, because resampling looks ahead


@dataclass(frozen=True)
class Sounds:
    sample_rate: int
    seconds: float | None
    mels: int | None
    store: Store

    def decode(self, data: bytes) -> Callable[[], np.ndarray]:
        """Decode in any thread. Calling the result gives mono float samples, resampled on torch's own threads."""
        place = self.store.place(data, (self.sample_rate, self.seconds))
        if (kept := self.store.find(place)) is not None:
            return lambda: kept
        samples, rate = decode(data, self.seconds + MARGIN_SECONDS if self.seconds else math.inf)
        return lambda: self.store.keep(place, self._resampled(samples, rate))

    def _resampled(self, samples: np.ndarray, rate: int) -> np.ndarray:
        if samples.dtype == np.int16:
            samples = samples * np.float32(2**-15)
        if rate != self.sample_rate:
            samples = resample(torch.from_numpy(samples), rate, self.sample_rate).numpy()
        return samples[: self._width()]

    def _width(self) -> int | None:
        return round(self.seconds * self.sample_rate) if self.seconds else None

    def batch(self, sounds: Sequence[np.ndarray]) -> dict[str, torch.Tensor | int]:
        lengths = [len(sound) for sound in sounds]
        array = np.zeros((len(sounds), self._width() or max(lengths)), np.float32)
        for row, sound in zip(array, sounds, strict=True):
            row[: len(sound)] = sound
        padded = torch.from_numpy(array)
        batch = {"audio": padded, "audio_length": torch.tensor(lengths), "sample_rate": self.sample_rate}
        return batch | {"log_mel": _log_mel(padded, lengths, self.sample_rate, self.mels)} if self.mels else batch


@cache
def _mel(rate: int, mels: int) -> MelSpectrogram:
    """Steps of 10 ms, and windows of at least 20 ms: at 48 kHz, those of CLAP."""
    return MelSpectrogram(rate, 2 ** math.ceil(math.log2(rate / 50)), hop_length=rate // 100, n_mels=mels)


@cache
def _bands(rate: int, mels: int) -> list[tuple[slice, torch.Tensor]]:
    """For each group of bands: the stretch of the spectrum that it hears, and weights for real and imaginary parts."""
    weights = _mel(rate, mels).mel_scale.fb.repeat_interleave(2, dim=0)
    groups = []
    for bands in (slice(first, first + BANDS_AT_ONCE) for first in range(0, mels, BANDS_AT_ONCE)):
        used = weights[:, bands].any(1).nonzero().flatten().tolist() or [0]
        heard = slice(used[0], used[-1] + 1)
        groups.append((heard, weights[heard, bands].T.contiguous()))
    return groups


def _log_mel(padded: torch.Tensor, lengths: Sequence[int], rate: int, mels: int) -> torch.Tensor:
    """torchaudio's MelSpectrogram and AmplitudeToDB of each row, without work on padding, square roots and zeros."""
    mel = _mel(rate, mels)
    window, hop = mel.spectrogram.window, mel.hop_length
    result = torch.full((len(padded), mels, padded.shape[1] // hop + 1), FLOOR_DB, dtype=torch.float32)
    for target, row, length in zip(result, padded, lengths, strict=True):
        spectrum = torch.stft(row[: length + len(window)], len(window), hop, window=window, return_complex=True)
        squares = torch.view_as_real(spectrum.T).flatten(1).square_().T
        power = torch.cat([weights @ squares[heard] for heard, weights in _bands(rate, mels)])
        target[:, : power.shape[1]] = power.clamp_(min=10 ** (FLOOR_DB / 10)).log10_().mul_(10)
    return result
