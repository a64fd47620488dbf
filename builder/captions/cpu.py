"""Making small models faster on a CPU. `caption.precision=float32` turns all of this off."""

import platform
from functools import partial
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

MAX_PACKED_PARAMETERS = 1e9  # packed weights are a second copy

# Each of these layers merges an eighth of the patches. Earlier or more layers make captions worse, but a clip's
# frames make up for each other.
STILL_MERGES, CLIP_MERGES = (3, 4, 5), (3, 4, 5, 6)


def has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune(model: Any) -> None:
    """Exact changes for every small model, and approximate ones for the one whose captions were compared."""
    vision = model.config.model_type == "smolvlm" and model.config.vision_config.hidden_size == 768
    encoder = model.model.vision_model.encoder if vision else None
    if encoder:
        encoder.forward, encoder.merges = partial(_encode_merging, encoder), STILL_MERGES
    is_x86 = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if not is_x86 or model.dtype != torch.float32 or model.num_parameters() > MAX_PACKED_PARAMETERS:
        return
    quantised = set(encoder.modules() if encoder else ())
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.forward = _int8(module) if module in quantised else _packed(module)
    for layer in encoder.layers if encoder else ():
        layer.mlp.activation_fn = torch.nn.GELU()  # four times as fast as its tanh approximation


def set_medium(model: Any, clips: bool) -> None:
    """Tell a tuned model what it is going to see."""
    for module in model.modules():
        if hasattr(module, "merges"):
            module.merges = CLIP_MERGES if clips else STILL_MERGES


def _packed(linear: Any) -> Any:
    """oneDNN's product with weights laid out ahead: twice MKL's speed on the few rows of a decoding step."""
    weight, bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16), linear.bias
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _int8(linear: Any) -> Any:
    """An integer product with a scale for each token.

    One scale for a whole tensor, as in torch's dynamic quantisation, lets a few huge activations erase the rest.
    Weights get seven bits, because AVX2 adds pairs of products in sixteen.
    """
    weight, bias = linear.weight.detach(), linear.bias
    scales = weight.abs().amax(1).clamp(min=1e-12) / 63
    packed = torch.ops.onednn.qlinear_prepack((weight / scales[:, None]).round().to(torch.int8), None)
    zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(x: Any) -> Any:
        step = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp(min=1e-12) / 127
        # Adding 2**23 rounds a float and leaves the integer in its low bits: far faster than torch's conversion.
        levels = (x / step).add_(2**23 + 128).view(torch.int32).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(bias, y, step, out=y)

    return forward


def _encode_merging(encoder: Any, inputs_embeds: Any, attention_mask: Any = None) -> Any:
    """A vision encoder that lets similar patches share one token (Bolya et al., "Token Merging", 2023).

    Images go one at a time, which keeps them in the cache. All have one size, so there is no padding to mask.
    """
    encoded = []
    for tokens in inputs_embeds:
        patches = len(tokens)
        owner, weight, offset = torch.arange(patches), tokens.new_ones(patches, 1), torch.zeros_like(tokens)
        for number, layer in enumerate(encoder.layers):
            if number in encoder.merges:
                group = _groups(tokens, patches // 8)
                size = int(group.max()) + 1
                total = weight.new_zeros(size, 1).index_add_(0, group, weight)
                merged = tokens.new_zeros(size, tokens.shape[1]).index_add_(0, group, tokens * weight) / total
                offset += (tokens - merged[group])[owner]  # what sets a patch apart comes back at the end
                tokens, weight, owner = merged, total, group[owner]
            bias = weight.log().view(1, 1, 1, -1) if len(tokens) < patches else None
            tokens = layer(tokens[None], bias)[0]
        encoded.append(tokens[owner] + offset)
    return BaseModelOutput(last_hidden_state=torch.stack(encoded))


def _groups(tokens: Any, merges: int) -> Any:
    """A group number for each token, after the even tokens that are most like an odd one have joined it."""
    directions = torch.nn.functional.normalize(tokens - tokens.mean(0), dim=-1)
    likeness, partner = (directions[::2] @ directions[1::2].T).max(1)
    joining = likeness.topk(merges).indices
    group = torch.arange(len(tokens))
    group[2 * joining] = 2 * partner[joining] + 1
    return group.unique(return_inverse=True)[1]
