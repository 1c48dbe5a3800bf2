"""Selection of the device and the floating-point precision."""

import os

import numpy as np
import torch

from brainlike.core.errors import InputError


def select_device(name: str) -> torch.device:
    """Resolve `cpu`, `cuda` or `auto`, which selects a CUDA GPU if there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "training.device is cuda, but PyTorch finds no CUDA GPU on this machine. "
            "Run where there is one, or set training.device to cpu."
        )
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == ""  # CUDA reads this only once
    return torch.device(
        "cpu" if name == "cpu" or hidden or not torch.cuda.is_available() else "cuda"
    )


def to_device(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """Copy `values` to `device` without synchronizing."""
    return torch.from_numpy(values).to(device, non_blocking=True)


def select_dtype(name: str, device: torch.device) -> torch.dtype:
    """Resolve `float32`, `bfloat16` or `auto`, which selects bfloat16 if it is native."""
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[name]
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if has_bfloat16 else torch.float32
