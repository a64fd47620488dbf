"""Symmetric InfoNCE, with the negatives of all ranks."""

from typing import Any

import torch
from torch import distributed
from torch.nn.functional import cross_entropy


def contrastive_loss(media: torch.Tensor, texts: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """Of this rank's rows. Its mean over the ranks, like that of its gradients, is that of one rank with all rows."""
    all_media, all_texts, first = media, texts, 0
    if distributed.is_available() and distributed.is_initialized():
        all_media, all_texts = _Gather.apply(torch.stack([media, texts], 1)).unbind(1)
        first = distributed.get_rank() * len(media)
    right = first + torch.arange(len(media), device=media.device)
    to_text, to_media = scales[0] * media @ all_texts.T, scales[1] * texts @ all_media.T
    return (cross_entropy(to_text, right) + cross_entropy(to_media, right)) / 2


class _Gather(torch.autograd.Function):
    """All ranks' rows. Each rank gets back the gradient that its rows have on all of them."""

    @staticmethod
    def forward(_: Any, rows: torch.Tensor) -> torch.Tensor:
        pieces = [torch.empty_like(rows) for _ in range(distributed.get_world_size())]
        distributed.all_gather(pieces, rows)
        return torch.cat(pieces)

    @staticmethod
    def backward(_: Any, gradient: torch.Tensor) -> torch.Tensor:
        total = gradient.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total.chunk(distributed.get_world_size())[distributed.get_rank()]
