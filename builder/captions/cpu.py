"""Making small models faster on a CPU. `caption.precision=float32` turns all of this off."""

import platform
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

MAX_PACKED_PARAMETERS = 1e9  # packed weights are a second copy

# Each of these layers merges an eighth of the patches. Earlier ones change captions far more. A clip's frames make up
# for each other.
STILL_MERGES, CLIP_MERGES = (3, 4, 5, 6), (3, 4, 5, 6, 7, 8)
INT8_TEXT_LAYERS = ("gate_proj", "up_proj")  # half of a prompt's work, and the half that rounding harms least


def has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune(model: Any) -> None:
    """Exact changes for every small model, and approximate ones for the one whose captions were compared."""
    vision = model.config.model_type == "smolvlm" and model.config.vision_config.hidden_size == 768
    encoder = model.model.vision_model.encoder if vision else None
    if encoder:
        encoder.forward, encoder.merges = partial(_encode, encoder), STILL_MERGES
    is_x86 = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if not is_x86 or model.dtype != torch.float32 or model.num_parameters() > MAX_PACKED_PARAMETERS:
        return
    for name, module in model.named_modules():
        if type(module) is not torch.nn.Linear:
            continue
        if encoder and ".vision_model.encoder." in name:
            module.forward = _int8(module)
        elif encoder and name.endswith(INT8_TEXT_LAYERS):
            module.forward = partial(_by_length, _int8(module), _packed(module))
        else:
            module.forward = _packed(module)
    for layer in encoder.layers if encoder else ():
        layer.mlp.activation_fn = torch.nn.GELU()  # four times as fast as its tanh approximation


def set_medium(model: Any, clips: bool) -> None:
    """Tell a tuned model what it is going to see."""
    for module in model.modules():
        if hasattr(module, "merges"):
            module.merges = CLIP_MERGES if clips else STILL_MERGES


def use_threads(count: int) -> None:
    """For the calling thread. Asking first matters: a thread's first use of torch resets it to the latest setting."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def _by_length(for_prompts: Any, for_steps: Any, x: Any) -> Any:
    return for_prompts(x) if x.shape[-2] > 1 else for_steps(x)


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
        return y.mul_(step) if bias is None else torch.addcmul(bias, y, step, out=y)

    return forward


def _encode(encoder: Any, inputs_embeds: Any, attention_mask: Any = None) -> Any:
    """Each core takes whole images, which stay in its cache. All have one size, so there is no padding to mask."""
    cores = torch.get_num_threads()
    workers = min(cores, len(inputs_embeds))
    with ThreadPoolExecutor(workers, initializer=use_threads, initargs=(cores // workers,)) as pool:
        encoded = list(pool.map(partial(_encode_merging, encoder), inputs_embeds))
    torch.set_num_threads(cores)
    return BaseModelOutput(last_hidden_state=torch.stack(encoded))


@torch.inference_mode()
def _encode_merging(encoder: Any, tokens: Any) -> Any:
    """Similar patches share one token (Bolya et al., "Token Merging", 2023)."""
    patches = len(tokens)
    owner, weight = torch.arange(patches), tokens.new_ones(patches, 1, dtype=torch.float32)
    for number, layer in enumerate(encoder.layers):
        if number in encoder.merges:
            group = _groups(tokens.float(), weight, patches // 8)
            size = int(group.max()) + 1
            total = weight.new_zeros(size, 1).index_add_(0, group, weight)
            merged = weight.new_zeros(size, tokens.shape[1]).index_add_(0, group, tokens * weight) / total
            tokens, weight, owner = merged.to(tokens.dtype), total, group[owner]
        bias = weight.log().to(tokens.dtype).view(1, 1, 1, -1) if len(tokens) < patches else None
        tokens = layer(tokens[None], bias)[0]
    return tokens[owner]


def _groups(tokens: Any, weight: Any, merges: int) -> Any:
    """A group number for each token, after some even tokens have joined an odd one.

    Those join that add the least squared error over all their patches (Ward's criterion). Going by cosine, as the
    paper does, lets large groups swallow details.
    """
    even, odd = weight[::2], weight[1::2].T
    cost, partner = (torch.cdist(tokens[::2], tokens[1::2]).square_() / (1 / even + 1 / odd)).min(1)
    joining = cost.topk(merges, largest=False).indices
    group = torch.arange(len(tokens))
    group[2 * joining] = 2 * partner[joining] + 1
    return group.unique(return_inverse=True)[1]
