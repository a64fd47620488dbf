"""The uncertainty of a mean."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t


def mean_and_margin(values: Sequence[float] | np.ndarray) -> tuple[float, float | None]:
    """Student's 95% interval reaches the margin to either side. One value has none."""
    count, mean = len(values), float(np.mean(values))
    return mean, float(t.ppf(0.975, count - 1) * np.std(values, ddof=1) / count**0.5) if count > 1 else None
