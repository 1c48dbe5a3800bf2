"""Steps that classify the validation images before and after fine-tuning."""

from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from brainlike.core.files import hash_file, hash_json
from brainlike.core.legacy_keys import get_legacy_colour_keys
from brainlike.core.schema import serialize
from brainlike.core.store import CacheKey, get_cache_path
from brainlike.networks.device import select_device, select_dtype
from brainlike.studies.colour.classification import (
    TRAINING_VERSION,
    Classifier,
    compute_weight_changes,
)
from brainlike.studies.colour.layout import PRETRAINED
from brainlike.studies.colour.patches import find_top_patches
from brainlike.studies.colour.selectivity import ColourStep, measure_selectivity
from brainlike.studies.colour.settings import FineTuningRecipe, PatchSearchConfig, Transformation


class ClassifyColourImages(ColourStep):
    conditions: dict[str, Transformation]
    precision: str

    @cached_property
    def classifier(self) -> Classifier:
        precision = select_dtype(self.precision, select_device(self.device))
        return Classifier(self.load_external_network(), self.source, self.images, precision)

    def run(self) -> None:
        self.write(ranks=self.classifier.compute_ranks(self.conditions).assign(model=PRETRAINED))


class FineTuneColour(ClassifyColourImages):
    """Fine-tune on one condition, then measure accuracy, weight changes and selectivity."""

    code: list[Path]
    recipe: FineTuningRecipe
    search: PatchSearchConfig
    seed: int
    early_layers: int
    store: Path
    pictures: str | None
    """The state of the user's image directory, which is part of the legacy cache key."""

    def run(self) -> None:
        ((model, transformation),), network = self.conditions.items(), self.classifier.network
        checkpoint_path = self._get_cache_path(transformation)
        self.classifier.fine_tune(transformation, self.recipe, self.seed, checkpoint_path)
        layers, device = [*network.layers][: self.early_layers], select_device(self.device)
        names = list(self.images.query("searched")["image"])
        patches = find_top_patches(
            network, layers, self.source, names, self.search, self.seed, device
        )
        changes = compute_weight_changes(self.load_external_network().cpu(), network)
        changes = changes.assign(weights=str(checkpoint_path), model=model)
        units = pd.concat(measure_selectivity(network, p)[0] for p in patches).assign(model=model)
        ranks = self.classifier.compute_ranks(self.conditions).assign(model=model)
        self.write(units=units, ranks=ranks, changes=changes)

    def _get_cache_path(self, transformation: Transformation) -> Path:
        spec, classifier = self.network, self.classifier
        settings = {
            "transformation": serialize(transformation, defaults=False),
            "recipe": serialize(self.recipe, defaults=False) | {"seed": self.seed},
            "precision": self.precision,
            "input": [spec.size, spec.mean, spec.sd],
            "network": spec.source.rpartition("/")[2],
        }
        batches = pd.concat(classifier.iter_training_batches(self.recipe, self.seed))
        checksums = batches["image"].map(cache(classifier.loader.compute_checksum))
        data = {
            "network": [hash_file(path) for path in (self.weights, *self.code) if path],
            "images": hash_json([checksums.tolist(), batches["target"].tolist()]),
        }
        origin = CacheKey("colour", TRAINING_VERSION, settings, data)
        train = list(classifier.images.query("split == 'train'")["image"])
        legacy_names = get_legacy_colour_keys(origin, self.pictures, train)
        return get_cache_path(self.store, origin, legacy_names).with_suffix(".pt")
