"""Drop-in replacements for PyTorch layers that avoid its slow CPU kernels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.networks.pooling import (
    BatchNormMaxPool,
    can_pool_rows,
    compute_channel_moments,
    pool_rows,
)
from brainlike.networks.winograd import convolve_winograd

# Below these sizes, Winograd's transforms cost more than they save.
_WINOGRAD_MIN_PIXELS, _WINOGRAD_MIN_CHANNELS = 1000, 64


class Conv3x3(nn.Conv2d):
    """Uses Winograd's algorithm for wide layers in float32 on a CPU with only AVX2."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool) -> None:
        super().__init__(in_channels, out_channels, 3, padding=1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if not (
            x.is_cpu
            and x.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
            and self.in_channels >= _WINOGRAD_MIN_CHANNELS
            and x[:, 0].numel() >= _WINOGRAD_MIN_PIXELS
            and torch.backends.cpu.get_cpu_capability() == "AVX2"
        ):
            return super().forward(x)
        result = convolve_winograd(x, self.weight)
        return result if self.bias is None else result + self.bias[:, None, None]


class BatchNorm(nn.BatchNorm2d):
    def forward_pooled(self, x: Tensor) -> Tensor:
        """Return `max_pool(self(x))`, fused during training on a CPU."""
        rows = x.movedim(1, -1)
        if not (self.training and can_pool_rows(rows)):
            return max_pool(self(x))
        assert self.running_mean is not None and self.running_var is not None
        assert self.num_batches_tracked is not None and self.momentum is not None
        mean, variance = compute_channel_moments(rows)
        count = rows.numel() // self.num_features
        self.running_mean.lerp_(mean, self.momentum)
        self.running_var.lerp_(variance * (count / (count - 1)), self.momentum)
        self.num_batches_tracked += 1
        signs = torch.where(self.weight < 0, -1, 1)
        if (signs < 0).any():
            rows = rows * signs.to(rows.dtype).repeat(rows.shape[2], 1)
        statistics = mean * signs, (variance + self.eps).rsqrt()
        return BatchNormMaxPool.apply(rows, self.weight * signs, self.bias, *statistics)


def max_pool(x: Tensor) -> Tensor:
    """Max-pool over 2 x 2 pixels, without computing indices unless gradients need them."""
    if x.requires_grad or x.shape[2] % 2 or x.shape[3] % 2:
        return F.max_pool2d(x, 2, ceil_mode=True)
    if can_pool_rows(rows := x.movedim(1, -1)):
        return pool_rows(rows).movedim(-1, 1)
    x = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
    return torch.maximum(x[..., ::2], x[..., 1::2])
