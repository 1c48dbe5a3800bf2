"""Per-image colour transformations of tensors (n_images, 3, height, width) in [0, 1]."""

import torch
from torch import Tensor

_LUMINANCE = torch.tensor([0.299, 0.587, 0.114])  # ITU-R BT.601
# Rafegas and Vanrell's axes: black-white, red-green and blue-yellow, each spanning 2.
_OPPONENT = torch.tensor([[2 / 3, 2 / 3, 2 / 3], [1, -1, 0], [0.5, 0.5, -1]], dtype=torch.float64)
# Fixes the eigenvector's sign: by intensity first, then by red-green, then by blue-yellow.
_SIGN_REFERENCE = torch.tensor([1, 1e-6, 1e-9], dtype=torch.float64)


def to_luminance_grey(images: Tensor) -> Tensor:
    grey = (images * _LUMINANCE.to(images)[:, None, None]).sum(1, keepdim=True)
    return grey.expand_as(images)


def to_pca_grey(images: Tensor) -> Tensor:
    """Rotate the first principal axis in opponent space onto black-white, at the mean intensity.

    This preserves an edge between two colours of equal luminance.
    """
    opponent = _OPPONENT.to(images.device) @ images.flatten(2).double()
    centred = opponent - opponent.mean(2, keepdim=True)
    axis = torch.linalg.eigh(centred @ centred.mT).eigenvectors[:, :, -1]
    axis = torch.where((axis @ _SIGN_REFERENCE.to(axis) < 0)[:, None], -axis, axis)
    intensity = axis[:, None] @ centred + opponent[:, :1].mean(2, keepdim=True)
    return (intensity / 2).clamp(0, 1).to(images).unflatten(2, images.shape[2:]).expand_as(images)


GREY_CONVERSIONS = {"luminance": to_luminance_grey, "pca": to_pca_grey}


def transform_images(images: Tensor, brightness: float = 1, contrast: float = 1) -> Tensor:
    """Scale brightness, then contrast about the mean luminance, clipping after each."""
    images = (images * brightness).clamp(0, 1)
    if contrast == 1:
        return images
    mean = to_luminance_grey(images).mean((1, 2, 3), keepdim=True)
    return (mean + contrast * (images - mean)).clamp(0, 1)
