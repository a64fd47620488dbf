"""The approximations that make SmolVLM faster on a CPU."""

import pytest
import torch
from transformers.models.smolvlm.modeling_smolvlm import SmolVLMEncoder, SmolVLMVisionConfig

from reelset.builder.captions import cpu


@pytest.mark.parametrize("bias", [True, False])
@torch.inference_mode()
def test_int8_products_stay_close_beside_a_huge_activation(bias):
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(768, 256, bias), torch.randn(1, 64, 768)
    x[0, 0] *= 1000
    x[0, 1] = x[0, 1].sign()  # the largest sums that 16 bits must hold
    exact = linear(x)
    assert ((cpu._int8(linear)(x) - exact).norm(dim=-1) / exact.norm(dim=-1)).max() < 0.03


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.2)])
@torch.inference_mode()
def test_merging_equal_patches_changes_nothing_and_each_image_keeps_its_place(dtype, tolerance):
    torch.manual_seed(0)
    config = SmolVLMVisionConfig(hidden_size=32, intermediate_size=32, num_hidden_layers=8, num_attention_heads=2)
    encoder = SmolVLMEncoder(config).to(dtype)
    encoder.merges = cpu.STILL_MERGES
    images = torch.randn(5, 64, 32, dtype=dtype)
    images[:, 8:] = images[:, 8:9]  # a few details on a plain ground
    threads = torch.get_num_threads()
    assert (cpu._encode(encoder, images)[0] - encoder(images)[0]).abs().max() < tolerance
    assert torch.get_num_threads() == threads
