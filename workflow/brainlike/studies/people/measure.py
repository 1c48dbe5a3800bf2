"""Compute a model's layer values on the data sets of one language."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.baselines import index_texts, reduce_activations
from brainlike.benchmarks.dataset import DataSet
from brainlike.benchmarks.extraction import (
    PixelBaseline,
    build_untrained_baseline,
    extract_layer_values,
)
from brainlike.benchmarks.items import ItemRenderer
from brainlike.models.language import LanguageModel
from brainlike.models.vision import LoadedModel
from brainlike.networks.base import ObservableNetwork
from brainlike.networks.device import select_device
from brainlike.networks.settings import VISIBLE_FRACTION, InferenceConfig
from brainlike.networks.steps import NetworkStep
from brainlike.networks.storage import load_model
from brainlike.predictors.settings import Predictor
from brainlike.stimuli.settings import Canvas, RenderingConfig
from brainlike.stimuli.writing import normalize_word
from brainlike.studies.people.prepare import DatasetsStep


class MeasureItems(DatasetsStep, NetworkStep):
    """Measure an image network. Without `model`, `network` or `untrained`, measure the pixels."""

    language: str
    letter_case: str | None
    """None for a stored reader, whose file determines the letter case, size and canvas."""
    canvas: Canvas
    rendering: RenderingConfig
    inference: InferenceConfig
    untrained: bool
    factory: str | None

    def run(self) -> None:
        device, canvas, letter_case = select_device(self.device), self.canvas, self.letter_case
        rendering, visible_fraction = self.rendering, 1.0
        words, responses, accuracies = list[str](), {}, {}
        network: ObservableNetwork
        if self.model:
            reader = LoadedModel(load_model(self.model, device, self.factory))
            network, words = reader.network, reader.words
            if not letter_case:
                canvas, letter_case = reader.canvas, reader.letter_case
                rendering = replace(rendering, capital_height=reader.capital_height)
        elif self.network:
            network = self.load_external_network()
            visible_fraction = VISIBLE_FRACTION if network.preprocessing.may_crop else 1
        elif self.untrained:
            network = build_untrained_baseline(canvas, self.inference.seed).to(device)
        else:
            network = PixelBaseline(canvas.background)

        def extract_values(
            dataset: DataSet, items: pd.DataFrame, case: str
        ) -> tuple[pd.DataFrame, np.ndarray | None]:
            items, seed = items.fillna({"condition": ""}), self.inference.seed
            renderer = ItemRenderer(
                items, self.language, case, canvas, rendering, seed, visible_fraction
            )
            return extract_layer_values(
                network, dataset, items, renderer, self.inference, is_reader=bool(words)
            )

        assert letter_case
        for name, items in self.item_tables.items():
            values, predictions = extract_values(self.datasets[name], items, letter_case)
            if isinstance(network, PixelBaseline):
                uppercase, _ = extract_values(self.datasets[name], items, "upper")
                values = values.join(uppercase.add_suffix(" in capitals"))
            if predictions is not None and items["taught"].any():
                is_correct = [
                    normalize_word(words[index], self.language)
                    == normalize_word(text, self.language)
                    for index, text in zip(predictions, items["text"], strict=True)
                ]
                accuracies[name] = float(np.array(is_correct)[items["taught"]].mean())
            responses[name] = values
        _save_responses(self.output("responses"), responses, accuracies)


class ReadItems(DatasetsStep):
    """Measure a language model, which gets each text without any context."""

    predictor: Predictor
    device: str

    def run(self) -> None:
        source, device = self.predictor.language_model or "", select_device(self.device)
        model = LanguageModel(source, device, self.predictor.layers)
        responses = {}
        for name, items in self.item_tables.items():
            if self.datasets[name].paper_protocol:  # its conditions differ only as images
                continue
            activations = model.compute_activations(index_texts(items)[1])
            if not (values := reduce_activations(items, activations)).empty:
                responses[name] = values
        _save_responses(self.output("responses"), responses, {})


def _save_responses(
    path: Path, responses: Mapping[str, pd.DataFrame], accuracies: Mapping[str, float]
) -> None:
    """Save each data set's layer values, and a reader's accuracy on its in-vocabulary words."""
    arrays = {}
    for name, table in responses.items():
        arrays[f"{name} values"] = table.to_numpy(np.float32)
        arrays[f"{name} layers"] = table.columns.to_numpy(str)
        arrays[f"{name} read"] = np.array(accuracies.get(name, np.nan))
    np.savez(path, allow_pickle=False, **arrays)
