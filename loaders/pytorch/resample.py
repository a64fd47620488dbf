"""torchaudio's `Resample` as one matrix product. Its own convolution is slow where it has few output channels."""

from functools import cache

import torch
from torch.nn.functional import pad
from torchaudio.transforms import Resample

COLUMNS = 16


def resample(samples: torch.Tensor, old: int, new: int) -> torch.Tensor:
    matrix, width, step = _filters(old, new)
    blocks = pad(samples, (width, width + step)).unfold(0, len(matrix), step)
    return (blocks @ matrix).flatten()[: -(-len(samples) * new // old)]


@cache
def _filters(old: int, new: int) -> tuple[torch.Tensor, int, int]:
    """A column of weights for each sample that a block gives, the filter's half width, and the block's step."""
    plain = Resample(old, new)
    kernel, step = plain.kernel[:, 0], old // plain.gcd
    copies = -(-COLUMNS // len(kernel))
    shifted = [pad(kernel, (copy * step, (copies - 1 - copy) * step)) for copy in range(copies)]
    return torch.cat(shifted).T.contiguous(), plain.width, copies * step
