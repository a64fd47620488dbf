"""Sounds as padded batches of samples, and their log-mel spectrograms."""

import math
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO

import av
import numpy as np
import torch
from torchaudio import transforms

FLOOR = 1e-10  # of power: -100 dB
MARGIN_SECONDS = 0.05  # decoded past a cut, because resampling looks ahead


@dataclass(frozen=True)
class Sounds:
    sample_rate: int | None
    seconds: float | None
    mels: int | None

    def decode(self, data: bytes) -> tuple[torch.Tensor, int]:
        """Mono float samples, and their rate."""
        limit = self.seconds + MARGIN_SECONDS if self.seconds else math.inf
        array, rate = _wav(data) if data.startswith(b"RIFF") else _compressed(data, limit)
        samples = torch.from_numpy(array)
        samples = samples * 2.0**-15 if samples.dtype == torch.int16 else samples
        if self.sample_rate and self.sample_rate != rate:
            samples, rate = _resampler(rate, self.sample_rate)(samples), self.sample_rate
        return samples[: round(self.seconds * rate) if self.seconds else None], rate

    def batch(self, sounds: Sequence[torch.Tensor], rate: int) -> dict[str, torch.Tensor | int]:
        lengths = [len(sound) for sound in sounds]
        padded = torch.zeros(len(sounds), round(self.seconds * rate) if self.seconds else max(lengths))
        for row, sound in zip(padded, sounds, strict=True):
            row[: len(sound)] = sound
        batch = {"audio": padded, "audio_length": torch.tensor(lengths), "sample_rate": rate}
        return batch | {"log_mel": _log_mel(padded, lengths, rate, self.mels)} if self.mels else batch


def _wav(data: bytes) -> tuple[np.ndarray, int]:
    with wave.open(BytesIO(data)) as file:
        return np.frombuffer(bytearray(file.readframes(file.getnframes())), "<i2"), file.getframerate()


def _compressed(data: bytes, seconds: float) -> tuple[np.ndarray, int]:
    pieces, count = [], 0
    with av.open(BytesIO(data), "r") as container:
        stream = container.streams.audio[0]
        stream.codec_context.thread_count = 1
        for frame in container.decode(stream):
            pieces.append(frame.to_ndarray()[0])
            if (count := count + frame.samples) >= seconds * frame.sample_rate:
                break
        return np.concatenate(pieces), frame.sample_rate


@cache
def _resampler(old: int, new: int) -> transforms.Resample:
    return transforms.Resample(old, new)


@cache
def _mel(rate: int, mels: int) -> transforms.MelSpectrogram:
    """Steps of 10 ms, and windows of at least 20 ms: at 48 kHz, those of CLAP."""
    return transforms.MelSpectrogram(rate, 2 ** math.ceil(math.log2(rate / 50)), hop_length=rate // 100, n_mels=mels)


def _log_mel(padded: torch.Tensor, lengths: Sequence[int], rate: int, mels: int) -> torch.Tensor:
    """torchaudio's MelSpectrogram and AmplitudeToDB of each row, without the work on padding and on square roots."""
    mel = _mel(rate, mels)
    window, hop = mel.spectrogram.window, mel.hop_length
    power = torch.zeros(len(padded), mels, padded.shape[1] // hop + 1)
    for target, row, length in zip(power, padded, lengths, strict=True):
        spectrum = torch.stft(row[: length + len(window)], len(window), hop, window=window, return_complex=True)
        squares = torch.view_as_real(spectrum.T).square_()
        target[:, : spectrum.shape[1]] = mel.mel_scale((squares[..., 0] + squares[..., 1]).T)
    return power.clamp_(min=FLOOR).log10_().mul_(10)
