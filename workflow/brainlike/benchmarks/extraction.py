"""Present a benchmark's items to an image network, and reduce each layer batch by batch.

The full activations of a priming benchmark would take several gigabytes, so they are never stored.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from brainlike.benchmarks.dataset import DataSet
from brainlike.benchmarks.items import ItemRenderer
from brainlike.benchmarks.split import DECISION_TIME, PRIMING_EFFECT
from brainlike.core.files import derive_seed
from brainlike.networks.activity import ActivationExtractor
from brainlike.networks.base import ActivationCallback, AddNoise, ObservableNetwork
from brainlike.networks.settings import ArchitectureConfig, InferenceConfig
from brainlike.networks.vgg import VGG
from brainlike.stimuli.settings import Canvas

# Fixed, so that the leads over this baseline are comparable between studies.
_UNTRAINED_ARCHITECTURE = ArchitectureConfig(
    channels=1,
    shrink=2,
    blocks=5,
    widths=[8, 16, 32, 64, 96],
    convolutions=[1] * 5,
    hidden_layers=2,
    hidden_width=512,
    dropout=0,
    batch_norm=False,
    unit_noise=0,
)
_UNTRAINED_OUTPUT_COUNT = 1000


class PixelBaseline(ObservableNetwork):
    """A network whose only layer is the image minus its background."""

    background: Tensor

    def __init__(self, background: int) -> None:
        super().__init__()
        self.register_buffer("background", torch.tensor(background))

    def forward(
        self, images: Tensor, add_noise: AddNoise, observe: ActivationCallback | None = None
    ) -> None:
        if observe:
            observe("pixels", images - self.background)


def build_untrained_baseline(canvas: Canvas, seed: int) -> ObservableNetwork:
    torch.manual_seed(derive_seed(seed, "weights"))
    return VGG.from_config(_UNTRAINED_ARCHITECTURE, canvas, _UNTRAINED_OUTPUT_COUNT)


def extract_layer_values(
    network: ObservableNetwork,
    dataset: DataSet,
    items: pd.DataFrame,
    renderer: ItemRenderer,
    inference: InferenceConfig,
    *,
    is_reader: bool,
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Compute each layer's L2 norm for single texts, or its cosine similarity for pairs.

    Parameters
    ----------
    network, dataset, items, renderer
        The network, the data set, its items as `read_items` returns them, and their renderer.
    inference
        Its seed is always used, and its other fields only under `dataset.paper_protocol`.
    is_reader : bool
        Whether the network has word units. It then also gets a column for its decision time or,
        on primed pairs, for its priming effect.

    Returns
    -------
    values : DataFrame of shape (n_items, n_layers)
    predictions : ndarray of shape (n_items,) or None
        The index of the word that a reader predicts for each `text`.
    """
    if not dataset.paper_protocol:
        inference = InferenceConfig(seed=inference.seed, each_step=True)
    make_extractor = partial(ActivationExtractor, network, inference=inference)
    render, is_paired = renderer.render_item, "other" in items
    targets = items.drop_duplicates("text") if is_paired else items
    images = np.stack(
        [*map(render, targets["text"], targets["id"], targets["condition"], strict=True)]
    )
    extractor = make_extractor(targets["text" if is_paired else "id"].tolist(), images)
    times, predictions = extractor.compute_decisions() if is_reader else (None, None)
    if times is not None:  # an image without any evidence gets the longest finite time
        times = times.clip(max=times[np.isfinite(times)].max(initial=0))
    if not is_paired:
        values = pd.DataFrame(extractor.compute_norms())
        return (values.assign(**{DECISION_TIME: times}) if is_reader else values), predictions

    parts = []
    for image, (text, pairs) in zip(images, items.groupby("text", sort=False), strict=True):
        ids = [str(text), *(f"{text} {other}" for other in pairs["other"])]
        stacked = np.stack([image, *map(render, pairs["other"])])
        parts.append(_compute_similarity(make_extractor, ids, stacked).set_axis(pairs.index))
    values, rows = pd.concat(parts).sort_index(), pd.factorize(items["text"])[0]
    if dataset.primed and times is not None:
        primes = np.stack([*map(render, items["other"])])
        primed_times, _ = make_extractor(items["text"].tolist(), images[rows]).compute_decisions(
            primes
        )
        values[PRIMING_EFFECT] = times[rows] - primed_times
    return values, None if predictions is None else predictions[rows]


def _compute_similarity(
    make_extractor: Callable[..., ActivationExtractor], ids: Sequence[str], images: np.ndarray
) -> pd.DataFrame:
    """Return each later image's cosine with the first, shape (n_images - 1, n_layers)."""
    references: dict[str, Tensor] = {}

    def compute_cosine(layer: str, x: Tensor) -> Tensor:
        x = x.movedim(1, -1).flatten(1)
        # The first image's id sorts first, so it is row 0 of the first batch.
        reference = references.setdefault(layer, F.normalize(x[0], dim=0))
        return x @ reference / torch.linalg.vector_norm(x, dim=1).clamp(min=1e-12)

    cosines = make_extractor(ids, images).record(compute_cosine)
    # The cosine of a layer with one feature is constant.
    return pd.DataFrame({k: v for k, v in cosines.items() if len(references[k]) > 1})[1:]
