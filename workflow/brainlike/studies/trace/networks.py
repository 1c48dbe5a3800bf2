"""An autoencoder with a classifier on its bottleneck, and its training.

The networks are so small that autograd can double the time of a step, so gradients are written out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil, prod

import numpy as np
import torch
from torch import Tensor

from brainlike.core.errors import InputError
from brainlike.studies.trace.settings import AutoencoderRecipe

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Autoencoder:
    """One trained network. It computes in the dtype of its input."""

    weights: Weights

    def transform(self, samples: np.ndarray) -> np.ndarray:
        weights, tensor = self._to_tensors(samples)
        hidden = _apply_layer(weights, "encoder", tensor - weights["mean"]).tanh()
        return _apply_layer(weights, "bottleneck", hidden).numpy()

    def inverse_transform(self, codes: np.ndarray) -> np.ndarray:
        weights, tensor = self._to_tensors(codes)
        hidden = _apply_layer(weights, "decoder", tensor).tanh()
        return (_apply_layer(weights, "output", hidden) + weights["mean"]).numpy()

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        weights, tensor = self._to_tensors(codes)
        return _apply_layer(weights, "classifier", tensor).softmax(1).numpy()

    def _to_tensors(self, array: np.ndarray) -> tuple[Weights, Tensor]:
        tensor = torch.tensor(np.ascontiguousarray(array))
        return {name: w.to(tensor.dtype) for name, w in self.weights.items()}, tensor


def train_autoencoder(
    samples: Tensor,
    labels: Tensor,
    recipe: AutoencoderRecipe,
    *,
    bottleneck: int,
    class_count: int,
    classifier_weight: float,
    seed: int,
    kl_weight: float | None = None,
) -> Autoencoder:
    """Train an autoencoder with Adam, on the device of `samples`.

    Parameters
    ----------
    samples : Tensor of shape (n_samples, n_features)
    labels : Tensor of shape (n_samples,)
        Class indices below `class_count`.
    recipe : AutoencoderRecipe
    bottleneck, class_count : int
    classifier_weight : float
        The weight of the cross-entropy.
    seed : int
        Determines the initial weights, the batches and any noise.
    kl_weight : float or None
        If given, the autoencoder is variational.

    Returns
    -------
    Autoencoder
    """
    (sample_count, feature_count), device = samples.shape, samples.device
    generator = torch.Generator(device).manual_seed(seed)
    layers = {
        "encoder": (feature_count, recipe.hidden),
        "bottleneck": (recipe.hidden, bottleneck),
        "decoder": (bottleneck, recipe.hidden),
        "output": (recipe.hidden, feature_count),
        "classifier": (bottleneck, class_count),
    }
    if kl_weight is not None:
        layers["log_variance"] = layers["bottleneck"]
    parameters, weights, gradients = _init_parameters(layers, generator)
    optimizer = torch.optim.Adam([parameters], fused=True)
    # Inputs are centered on the training mean, so that no steps are spent on fitting it.
    weights["mean"] = samples.mean(0)
    samples, one_hot = samples - weights["mean"], torch.eye(class_count, device=device)[labels]

    batch_count, noise = ceil(sample_count / recipe.batch_size), None
    step_count = min(recipe.max_steps, recipe.epochs * batch_count)
    batches = islice(_iter_batches(sample_count, batch_count, generator), step_count)
    for step, rows in enumerate(batches):
        if kl_weight is not None:
            noise = torch.randn(len(rows), bottleneck, generator=generator, device=device)
        batch = samples.index_select(0, rows), one_hot.index_select(0, rows)
        compute_gradients(weights, gradients, *batch, classifier_weight, noise, kl_weight or 0)
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * (1 - step / step_count)
        optimizer.step()
    if not parameters.isfinite().all():
        raise InputError(
            f"Training diverged at learning_rate={recipe.learning_rate:g}. Lower it, or "
            "standardise the samples."
        )
    return Autoencoder({name: w.to("cpu", copy=True) for name, w in weights.items()})


@torch.inference_mode()
def compute_gradients(
    weights: Weights,
    gradients: Weights,
    centered: Tensor,
    one_hot: Tensor,
    classifier_weight: float,
    noise: Tensor | None = None,
    kl_weight: float = 0,
) -> None:
    """Write the gradient of the loss on a batch of `centered` samples into `gradients`.

    The loss sums the mean squared error, the weighted cross-entropy and, given `noise`, a KL term.
    """

    def backpropagate(name: str, inputs: Tensor, delta: Tensor) -> Tensor:
        """Store a layer's gradients, and return that of its inputs."""
        _store_gradients(gradients, name, inputs, delta)
        return delta @ weights[name].T

    encoded = _apply_layer(weights, "encoder", centered).tanh_()
    codes = means = _apply_layer(weights, "bottleneck", encoded)
    if noise is not None:
        sd = _apply_layer(weights, "log_variance", encoded).mul_(0.5).exp_()
        codes = torch.addcmul(means, noise, sd)
    decoded = _apply_layer(weights, "decoder", codes).tanh_()
    residuals = _apply_layer(weights, "output", decoded).sub_(centered)
    scale = 2 / residuals.numel()
    if noise is not None:
        # The ELBO, with the mean squared error as the decoder's variance. A fixed variance would
        # depend on the unit of the data, and causes posterior collapse on pixels.
        kl_scale = residuals.square().mean() * (kl_weight * scale)

    delta = _tanh_backward(backpropagate("output", decoded, residuals.mul_(scale)), decoded)
    code_delta = backpropagate("decoder", codes, delta)
    if classifier_weight:
        delta = _apply_layer(weights, "classifier", codes).softmax(1).sub_(one_hot)
        code_delta += backpropagate("classifier", codes, delta.mul_(classifier_weight / len(codes)))
    if noise is None:
        delta = backpropagate("bottleneck", encoded, code_delta)
    else:
        delta = backpropagate("bottleneck", encoded, code_delta + kl_scale * means)
        variance_delta = (code_delta * noise * sd + kl_scale * (sd * sd - 1)) / 2
        delta += backpropagate("log_variance", encoded, variance_delta)
    _store_gradients(gradients, "encoder", centered, _tanh_backward(delta, encoded))


def _apply_layer(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return torch.addmm(weights[f"{name}_bias"], inputs, weights[name])


def _store_gradients(gradients: Weights, name: str, inputs: Tensor, delta: Tensor) -> None:
    torch.mm(inputs.T, delta, out=gradients[name])
    torch.sum(delta, 0, out=gradients[f"{name}_bias"])


def _tanh_backward(delta: Tensor, outputs: Tensor) -> Tensor:
    return delta.addcmul_(delta * outputs, outputs, value=-1)


def _init_parameters(
    layers: dict[str, tuple[int, int]], generator: torch.Generator
) -> tuple[Tensor, Weights, Weights]:
    """Return one flat tensor for the optimizer, and named views of it and of its gradient."""
    shapes: dict[str, tuple[int, ...]] = {}
    values = []
    for name, (inputs, outputs) in layers.items():
        shapes |= {name: (inputs, outputs), f"{name}_bias": (outputs,)}
        # As in `nn.Linear`. With zero biases, tanh layers would stay nearly linear.
        uniform = torch.rand((inputs + 1) * outputs, generator=generator, device=generator.device)
        values.append((2 * uniform - 1) / inputs**0.5)
    parameters = torch.cat(values)
    parameters.grad = gradient = torch.zeros_like(parameters)

    def split_views(flat: Tensor) -> Weights:
        parts = zip(shapes, flat.split([prod(shape) for shape in shapes.values()]), strict=True)
        return {name: part.view(shapes[name]) for name, part in parts}

    return parameters, split_views(parameters), split_views(gradient)


def _iter_batches(row_count: int, batch_count: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Yield shuffled batches indefinitely, of nearly equal size to avoid a small last batch."""
    while True:
        shuffled = torch.randperm(row_count, generator=generator, device=generator.device)
        yield from shuffled.tensor_split(batch_count)
