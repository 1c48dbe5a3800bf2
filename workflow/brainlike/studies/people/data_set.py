"""The documented import path of the classes that a user's data set needs."""

from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.split import LayerValues, Split, predict_from_best_layer

__all__ = ["Context", "DataSet", "LayerValues", "Material", "Split", "predict_from_best_layer"]
