"""WiSE-FT: a blend of the tuned and the starting weights."""

from collections.abc import Callable, Mapping

import torch
from accelerate.utils import broadcast_object_list

from reelset.analysis.evaluation.encoder import Encoder
from reelset.analysis.evaluation.retrieval import Scores
from reelset.analysis.training.settings import WISE_SHARES

Weights = Mapping[str, torch.Tensor]


def weights_of(encoder: Encoder) -> Weights:
    return {name: value.to("cpu", copy=True) for name, value in encoder.state_dict().items()}


def blend_best(encoder: Encoder, start: Weights, validate: Callable[[Encoder], Scores]) -> float:
    """Give the tuned encoder the blend with the best mean recall, and return the tuned weights' share in it."""
    tuned = weights_of(encoder)

    def blend(share: float) -> Encoder:
        floats = {name: start[name].lerp(value, share) for name, value in tuned.items() if value.is_floating_point()}
        encoder.load_state_dict({**tuned, **floats})
        return encoder

    [best] = broadcast_object_list([max(WISE_SHARES, key=lambda share: sum(validate(blend(share)).values.values()))])
    blend(best)
    return float(best)
