import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from brainlike.networks.layers import BatchNorm, Conv3x3, max_pool
from brainlike.networks.winograd import convolve_winograd

deterministic = settings(max_examples=40, deadline=None, derandomize=True)
shapes = st.tuples(st.integers(2, 4), st.integers(1, 40), st.integers(1, 9), st.integers(1, 12))
layouts = st.sampled_from([torch.channels_last, torch.contiguous_format])


@deterministic
@given(shapes, layouts, st.integers(1, 20))
def test_winograd_convolution_matches_the_direct_one(shape, layout, out_channels):
    torch.manual_seed(0)
    x = torch.randn(shape).contiguous(memory_format=layout).requires_grad_()
    weight = (torch.randn(out_channels, shape[1], 3, 3) / shape[1] ** 0.5).requires_grad_()
    expected, actual = F.conv2d(x, weight, padding=1), convolve_winograd(x, weight)
    output_gradient = torch.randn_like(expected) / 4
    results = [
        [y, *torch.autograd.grad(y, [x, weight], output_gradient)] for y in (actual, expected)
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("bias", [False, True])
def test_wide_convolution_matches_pytorch_with_avx2(monkeypatch, bias):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    torch.manual_seed(0)
    layer, x = Conv3x3(64, 70, bias), torch.randn(9, 64, 11, 13, requires_grad=True)
    actual, expected = layer(x), F.conv2d(x, layer.weight, layer.bias, padding=1)
    assert not torch.equal(actual, expected)  # another algorithm rounds differently
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@deterministic
@given(shapes, layouts)
def test_max_pool_matches_pytorch(dtype, shape, layout):
    torch.manual_seed(0)
    x = torch.randn(shape, dtype=dtype).contiguous(memory_format=layout)
    assert torch.equal(max_pool(x), F.max_pool2d(x, 2, ceil_mode=True))


@deterministic
@given(shapes, st.sampled_from([1, 4, 8]), st.booleans(), st.booleans())
def test_fused_batch_norm_and_pooling_match_pytorch(shape, vector, flat, negative):
    torch.manual_seed(0)
    batch, channels, height, width = shape
    x = torch.randn(batch, channels * vector, 2 * height, 2 * width) + 1
    if flat:  # ties, as on a blank canvas without noise
        x[:, :, :2] = 0.5
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()
    custom, reference = BatchNorm(x.shape[1]), nn.BatchNorm2d(x.shape[1])
    reference.weight.data.uniform_(-1 if negative else 0.5, 1.5)
    reference.bias.data.normal_()
    custom.load_state_dict(reference.state_dict())
    results, output_gradient = [], torch.randn(batch, x.shape[1], height, width)
    for layer, y in [
        (custom, custom.forward_pooled(x)),
        (reference, F.max_pool2d(reference(x), 2)),
    ]:
        gradients = torch.autograd.grad(y, [x, *layer.parameters()], output_gradient)
        results.append([y, *gradients, layer.state_dict()])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
