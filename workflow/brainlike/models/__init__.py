"""One interface to readers, pretrained networks, language models, feature tables and baselines.

Importing this package does not import PyTorch.
"""

from brainlike.models.base import Model, PixelModel, StimulusLike, TableModel, compute_activations
from brainlike.models.loading import load_model_spec

__all__ = [
    "Model",
    "PixelModel",
    "StimulusLike",
    "TableModel",
    "compute_activations",
    "load_model_spec",
]
