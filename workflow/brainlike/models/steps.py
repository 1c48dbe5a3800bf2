"""Steps that download a Hugging Face model, and run a language model as a predictor."""

import numpy as np
import torch

from brainlike.core.files import write_json
from brainlike.core.step import Step
from brainlike.models.contexts import read_contexts
from brainlike.models.language import LanguageModel
from brainlike.models.loading import load_model_spec
from brainlike.networks.device import select_device
from brainlike.networks.hub import find_model_directory
from brainlike.networks.settings import HUGGINGFACE_PREFIX
from brainlike.predictors.steps import PredictorStep


class FetchHubModel(Step):
    """Fill the Hugging Face cache and verify the model, so that compute jobs can run offline."""

    name: str

    def run(self) -> None:
        load_model_spec(HUGGINGFACE_PREFIX + self.name)
        snapshot = find_model_directory(self.name)
        assert snapshot
        write_json(self.output("metadata"), {"name": self.name, "revision": snapshot.name})


class MeasureLanguageModel(PredictorStep):
    """Write a language model's surprisal and hidden states for each stimulus."""

    device: str

    def run(self) -> None:
        torch.set_num_threads(self.threads)
        name = self.predictor.language_model or ""
        order, contexts, groups = read_contexts(self.predictor, self.source, [*self.stimuli["id"]])
        model = LanguageModel(name, select_device(self.device), self.predictor.layers)
        layers = model.compute_activations(
            self.stimuli["text"].iloc[order], contexts, groups=groups
        )
        patterns = {layer: values[np.argsort(order)] for layer, values in layers.items()}
        activity = {
            layer: values[:, 0] if layer == "surprisal" else np.linalg.norm(values, axis=1)
            for layer, values in patterns.items()
        }
        self.save(activity, patterns, name)
