"""Measure each network's evidence that an item is a word."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from brainlike.core.files import derive_seed
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.networks.activity import ActivationExtractor, compute_l2_norm
from brainlike.networks.device import select_device
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.storage import StoredModel, load_model
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.settings import Canvas, RenderingConfig

log = logging.getLogger(__name__)

_CHUNK_PIXELS = 10_000_000


def build_untrained_reader(reader: StoredModel, seed: int) -> StoredModel:
    torch.manual_seed(derive_seed(seed, "untrained"))
    network = reader.network.from_dict(asdict(reader.network.architecture)).to(
        reader.network.output.weight.device
    )
    return StoredModel(network, [], {})


def measure_evidence(
    readers: Mapping[str, StoredModel],
    texts: Sequence[str],
    render: Callable[[str], np.ndarray],
    seed: int,
) -> pd.DataFrame:
    """Return per text its pixel contrast, and each reader's evidence, output norm and answer.

    Evidence is the highest logit minus the mean logit. `render` maps a text to its image.
    """
    chunk_size = max(1, _CHUNK_PIXELS // render(texts[0]).size)
    chunks = []
    for start in range(0, len(texts), chunk_size):
        chunk = list(texts[start : start + chunk_size])
        images = np.stack([render(text) for text in chunk])
        columns: dict[str, Any] = {"text": chunk, "pixel contrast": images.std(axis=(1, 2))}
        for name, reader in readers.items():
            # A decision on one item must not depend on which others are tested.
            extractor = ActivationExtractor(
                reader.network, chunk, images, InferenceConfig(seed=seed)
            )
            evidence, norm, predictions = extractor.record(_reduce_output)["output"].T
            columns[name] = evidence
            if reader.words:
                columns[f"{name} norm"] = norm
                columns[f"{name} answer"] = [reader.words[int(unit)] for unit in predictions]
        chunks.append(pd.DataFrame(columns))
        if 10 * (start + chunk_size) // len(texts) > 10 * start // len(texts):
            log.info("%d of %d items measured", start + len(chunk), len(texts))
    return pd.concat(chunks, ignore_index=True)


def _reduce_output(layer: str, x: Tensor) -> Tensor:
    if layer != "output":
        return x.new_empty(len(x), 0)
    max_logit, prediction = x.max(dim=1)
    return torch.stack([max_logit, compute_l2_norm(x), prediction], dim=1)


class MeasureEvidence(Step):
    """Measure both readers and an untrained network on every item."""

    models: dict[str, Path]
    item_table: Table
    canvas: Canvas
    rendering: RenderingConfig
    seed: int
    device: str

    def run(self) -> None:
        seed, device = self.seed, select_device(self.device)
        readers = {name: load_model(path, device) for name, path in self.models.items()}
        readers["untrained"] = build_untrained_reader(readers["balanced"], seed)
        texts = self.item_table["text"].tolist()
        display = StimulusRenderer(texts, self.canvas, self.rendering, seed)

        def render(text: str) -> np.ndarray:
            return display.draw(Stimulus(text, text, "", text))

        self.write(evidence=measure_evidence(readers, texts, render, seed))
