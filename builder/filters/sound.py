"""Scores of a mono, 16-bit sound."""

import math

import cv2
import numpy as np

_BLOCKS_PER_SECOND = 20
_CLIPPED = 32_000  # a little under full scale, as codecs and resampling leave a flat top uneven
_QUIETEST = 1e-10  # -100 dB, below the smallest step of 16 bits


def sound_scores(samples: np.ndarray, rate: int, silence_level: int) -> dict[str, float]:
    blocks = np.arange(0, len(samples), rate // _BLOCKS_PER_SECOND)
    highs, lows = (extreme.reduceat(samples, blocks) for extreme in (np.maximum, np.minimum))
    clips = highs.max() >= _CLIPPED or lows.min() <= -_CLIPPED
    power = cv2.norm(samples, cv2.NORM_L2SQR) / len(samples) / 32768**2
    return {
        "loudness": round(10 * math.log10(max(power, _QUIETEST)), 2),
        "clipping": float(((samples >= _CLIPPED) | (samples <= -_CLIPPED)).mean()) if clips else 0.0,
        "silence": float(((highs <= silence_level) & (lows >= -silence_level)).mean()),
    }
