"""Fused batch norm and 2 x 2 max pooling, for training on a CPU.

Batch norm is monotonic within a channel, so it can follow the pooling and process a quarter of the
values. PyTorch's kernels iterate over pixels, which is slow with few channels; these iterate over
rows. Tensors are contiguous, with shape (batch_size, height, width, channels).
"""

from typing import Any

import torch
from torch import Tensor

_MAX_ELEMENT_BYTES = 16  # complex128, the widest element that PyTorch copies


def can_pool_rows(x: Tensor) -> bool:
    _, height, width, channels = x.shape
    is_aligned = not (height % 2 or width % 2 or channels * x.element_size() % _MAX_ELEMENT_BYTES)
    return is_aligned and x.is_cpu and x.is_contiguous() and not torch.compiler.is_compiling()


def compute_channel_moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and population variance."""
    rows = x.detach().flatten(0, 1).flatten(1)
    unused = torch.zeros(2, rows.shape[1])
    by_column = torch.batch_norm_update_stats(rows, unused[0], unused[1], 0)
    means, variances = (values.view(x.shape[2:]) for values in by_column)
    return means.mean(0), variances.mean(0) + means.var(0, correction=0)


def pool_rows(x: Tensor) -> Tensor:
    return torch.maximum(*_split_columns(torch.maximum(x[:, ::2], x[:, 1::2])))


class BatchNormMaxPool(torch.autograd.Function):
    """`weight` must be non-negative, and `mean` and `scale` (1 / SD) must be those of `x`.

    The output has its channels on axis 1.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, scale: Tensor
    ) -> Tensor:
        upper, lower = x[:, ::2], x[:, 1::2]
        vertical_max = torch.maximum(upper, lower)
        left, right = _split_columns(vertical_max)
        pooled = torch.maximum(left, right)
        # The masks have the dtype of `x`, as comparisons into bool are several times slower.
        upper_mask, left_mask = (
            torch.ge(upper, lower, out=vertical_max),
            torch.ge(left, right, out=left),
        )
        centred = pooled.sub_(_expand_to_row(mean, pooled))
        ctx.save_for_backward(x, centred, upper_mask, left_mask, weight * scale, mean, scale)
        # Not a view, which autograd would copy when the ReLU modifies it in place.
        result = centred.movedim(-1, 1) * _expand_to_row(weight * scale, pooled).T[:, None]
        result.movedim(1, -1).add_(_expand_to_row(bias, pooled))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, centred, upper_mask, left_mask, gain, mean, scale = ctx.saved_tensors
        gradient = gradient.movedim(1, -1).contiguous()
        bias_gradient, weight_gradient = (
            _sum_channels(gradient),
            _sum_channels(gradient * centred) * scale,
        )

        # Every value affects its channel's mean and variance; only the maxima reach the output.
        count = x.numel() // len(mean)
        slope = -gain * scale * weight_gradient / count
        offset = -gain * bias_gradient / count - slope * mean
        result = (x * _expand_to_row(slope, x)).add_(_expand_to_row(offset, x))
        gradient = gradient * _expand_to_row(gain, gradient)
        left = gradient * left_mask
        row = torch.empty_like(upper_mask)
        _as_complex(row)[:, :, ::2], _as_complex(row)[:, :, 1::2] = (
            _as_complex(left),
            _as_complex(gradient.sub_(left)),
        )
        result[:, ::2].addcmul_(row, upper_mask)
        result[:, 1::2].add_(row.addcmul_(row, upper_mask, value=-1))
        return result, weight_gradient, bias_gradient, None, None


def _as_complex(x: Tensor) -> Tensor:
    return x.view(torch.complex128)


def _split_columns(x: Tensor) -> list[Tensor]:
    """The even and the odd columns, each contiguous."""
    return [_as_complex(x)[:, :, side::2].contiguous().view(x.dtype) for side in (0, 1)]


def _expand_to_row(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype).repeat(like.shape[2], 1)


def _sum_channels(x: Tensor) -> Tensor:
    return x.flatten(0, 1).sum(0).sum(0, dtype=torch.float32)
