"""A small network whose first filters have a known selectivity: a check of the method."""

from collections import OrderedDict

import torch
from torch import nn

RED_GREEN, BLUE_YELLOW, LUMINANCE = (1, -1, 0), (-0.5, -0.5, 1), (0.299, 0.587, 0.114)


def build(classes: int = 2) -> nn.Module:
    """Units 0 to 3 of `filters` are colour-opponent and 4 to 7 see luminance edges.

    The later layers keep their random weights.
    """
    flat, edge = torch.ones(3, 3) / 9, torch.tensor([[-1.0, 0, 1]] * 3) / 3
    kinds = [(RED_GREEN, flat), (BLUE_YELLOW, flat), (LUMINANCE, edge), (LUMINANCE, edge.T)]
    kernels = [
        sign * torch.tensor(colour)[:, None, None] * shape
        for colour, shape in kinds
        for sign in (1, -1)
    ]
    filters = nn.Conv2d(3, len(kernels), 3, padding=1, bias=False)
    filters.weight = nn.Parameter(torch.stack(kernels))
    return nn.Sequential(
        OrderedDict(
            filters=nn.Sequential(filters, nn.ReLU()),
            mixed=nn.Sequential(nn.Conv2d(8, 16, 3, padding=1, bias=False), nn.ReLU()),
            deep=nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU()),
            head=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, classes)),
        )
    )
