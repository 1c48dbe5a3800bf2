"""Steps that run a network on the stimuli."""

import shutil
from dataclasses import field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.files import hash_file, write_json
from brainlike.core.step import Arrays, Step
from brainlike.core.tables import Table
from brainlike.networks.activity import (
    ActivationExtractor,
    compute_kernels,
    describe_responses,
    to_object_array,
)
from brainlike.networks.device import select_device
from brainlike.networks.external import ExternalNetwork, load_network
from brainlike.networks.libraries import build_network
from brainlike.networks.settings import UNTRAINED_METRICS, InferenceConfig, NetworkConfig
from brainlike.networks.storage import StoredModel, load_model, save_tensors
from brainlike.stats.correlation import zscore
from brainlike.stimuli.display import StimulusRenderer, list_rendered_texts
from brainlike.stimuli.settings import Canvas, RenderingConfig, StimulusTable
from brainlike.stimuli.user_stimuli import read_stimuli


class ListNetworkImages(Step):
    """List the user's image files for external networks, and render the stimuli without one."""

    source: StimulusTable
    canvas: Canvas
    rendering: RenderingConfig
    seed: int

    def run(self) -> None:
        stimuli = read_stimuli(self.source)
        renderer = StimulusRenderer(
            list_rendered_texts(stimuli), self.canvas, self.rendering, self.seed
        )
        paths = [stimulus.image_path for stimulus in stimuli]
        np.savez_compressed(
            self.output("images"),
            ids=[stimulus.id for stimulus in stimuli],
            paths=[str(path or "") for path in paths],
            checksums=[hash_file(path) for path in paths if path],  # an edit changes this file
            images=[renderer.draw(stimulus) for stimulus in stimuli if not stimulus.image_path],
        )


class NetworkStep(Step):
    """A step on either a trained `model` file or an external `network`."""

    device: str
    model: Path | None = None
    network: NetworkConfig | None = None
    weights: Path | None = None

    @cached_property
    def reader(self) -> StoredModel:
        return load_model(self.model or "", select_device(self.device))

    def load_external_network(self) -> ExternalNetwork:
        assert self.network
        return load_network(self.network, self.weights).to(select_device(self.device))


class MeasureStep(NetworkStep):
    images: Arrays
    inference: InferenceConfig

    @cached_property
    def extractor(self) -> ActivationExtractor:
        network = self.reader.network if self.model else self.load_external_network()
        images = self.images["images"]
        if "paths" in self.images:  # written by `ListNetworkImages`
            rendered = iter(images)
            paths = self.images["paths"]
            images = to_object_array([Path(path) if path else next(rendered) for path in paths])
        return ActivationExtractor(network, self.images["ids"].tolist(), images, self.inference)

    def make_activity_table(
        self, stimuli: pd.DataFrame, norms: dict[str, np.ndarray]
    ) -> pd.DataFrame:
        """Return `id, condition, layer, activity`, z-scored over stimuli."""
        rows = stimuli.set_index("id").loc[self.extractor.ids, ["condition"]].reset_index()
        layers = getattr(self.extractor.network, "layers", norms)
        return pd.concat(rows.assign(layer=name, activity=zscore(norms[name])) for name in layers)


class MeasureActivity(MeasureStep):
    """Write each layer's activity and the predicted word for each stimulus."""

    stimuli: Table
    word_conditions: list[str] = field(default_factory=list)
    """The conditions whose texts a reader is expected to classify correctly."""

    def run(self) -> None:
        norms, top_units, statistics = describe_responses(self.extractor)
        activity = self.make_activity_table(self.stimuli, norms)
        layers = pd.DataFrame(
            {"layer": name, "mean_norm": norms[name].mean(), **statistics[name]} for name in norms
        )
        layers["noise_to_signal"] = self.extractor.network.unit_noise / layers.pop("signal")
        words = self.reader.words
        answers = [words[unit] for unit in top_units["output"]] if words else None
        reading = activity[["id", "condition"]].drop_duplicates()
        self.write(
            activity=activity, layers=layers[["layer", "units", "mean_norm", "noise_to_signal"]]
        )
        in_vocabulary = reading["condition"].isin(self.word_conditions) & np.isin(
            self.images["texts"], words
        )
        self.write(
            reading=reading.assign(text=self.images["texts"], answer=answers, taught=in_vocabulary)
        )


class MeasureNetwork(MeasureStep):
    """Write the activity of each named layer of an external network."""

    name: str
    network: NetworkConfig
    stimuli: Table

    def run(self) -> None:
        norms = self.extractor.compute_norms()
        self.write(activity=self.make_activity_table(self.stimuli, norms))
        metrics = {
            "label": self.name,
            "reads": False,
            "start": self.network.source,
            **UNTRAINED_METRICS,
        }
        write_json(
            self.output("metrics"), metrics | {"key": self.weights and hash_file(self.weights)}
        )


class MeasureSteps(MeasureStep):
    """Write a temporal reader's activity, with one layer per time step."""

    stimuli: Table

    def run(self) -> None:
        norms = self.extractor.compute_norms()
        self.write(steps=self.make_activity_table(self.stimuli, norms))


class MeasureKernels(MeasureStep):
    """Write each layer's stimulus-by-stimulus kernel, for the brain score and for RSA."""

    max_features: int

    def run(self) -> None:
        layer_kernels = compute_kernels(self.extractor, self.max_features)
        kernels = np.stack(list(layer_kernels.values()))
        np.savez(
            self.output("kernels"),
            ids=self.extractor.ids,
            layers=list(layer_kernels),
            kernels=kernels,
        )


class FetchNetwork(Step):
    """Download a library's pretrained weights, so that compute jobs can run offline."""

    source: str
    cache_path: Path
    content_hash: str
    """The hash of `cache_path`, so that the rule reruns when that file changes."""

    def run(self) -> None:
        source, cache_path = self.source, self.cache_path
        if cache_path.exists():
            shutil.copyfile(cache_path, self.output("weights"))
            return
        try:
            network = build_network(source, download=True)
        except Exception as error:  # each library raises different exceptions for a failed download
            raise InputError(
                f"The weights of {source} could not be downloaded ({error}). Save its "
                f"`state_dict()` as {cache_path} on a machine with a network, or name a file under "
                "`weights`."
            ) from error
        save_tensors(network.state_dict(), self.output("weights"))
