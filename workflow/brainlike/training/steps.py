"""Steps that train a network on photographs or words, or load it from the store."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from brainlike.core.errors import InputError
from brainlike.core.files import hash_file, hash_json, remove_partial_writes, write_json
from brainlike.core.legacy_keys import get_legacy_network_keys
from brainlike.core.step import Step
from brainlike.core.store import CacheKey, get_cache_path, validate_cache_file
from brainlike.networks.base import TrainableNetwork
from brainlike.networks.device import select_device
from brainlike.networks.settings import UNTRAINED_METRICS
from brainlike.networks.storage import StoredModel, load_model, load_tensors, save_model
from brainlike.networks.temporal import PredictiveCodingVGG
from brainlike.networks.vgg import from_vgg11_bn
from brainlike.training.builders import (
    build_patch_task,
    build_trainer,
    build_word_task,
    initialize_network,
)
from brainlike.training.configs import PatchTrainingConfig, TrainingConfig, WordTrainingConfig
from brainlike.training.loop import TrainingTask
from brainlike.training.vocabulary import read_vocabulary

_EXAMPLE_COUNT = 24
_PREDICTION_IMAGE_COUNT, _RETEST_IMAGE_COUNT = 10_000, 2_000


class TrainStep(Step):
    name: str
    setup: TrainingConfig
    device: str
    compile: bool
    checkpoint_seconds: float
    test_images: int
    store: Path

    def train_network(
        self, network: TrainableNetwork, task: TrainingTask, checkpoint: Path
    ) -> dict[str, Any]:
        """Train `network` and return the metadata of its training."""
        device = select_device(self.device)
        trainer = build_trainer(network, task, self.setup.precision, device, self.compile)
        trainer.run(self.name, checkpoint, self.checkpoint_seconds)
        return {
            "images": trainer.steps * trainer.batch,
            "seconds": round(trainer.seconds, 1),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "threads": torch.get_num_threads(),
            "precision": str(trainer.dtype).removeprefix("torch."),
            "accuracy": trainer.compute_accuracy(self.test_images),
        }

    def load_or_train_model(
        self, kind: str, data: Any, train: Callable[[Path], StoredModel]
    ) -> None:
        origin = CacheKey(kind, TRAINING_VERSION, self.setup.cache_settings, data)
        copy_or_train_model(self.store, origin, train, self.output("model"))


class PretrainNetwork(TrainStep):
    """Train on photographs, which gives the readers their initial weights."""

    setup: PatchTrainingConfig
    pictures: Path

    def run(self) -> None:
        def train(checkpoint: Path) -> StoredModel:
            network = initialize_network(self.setup, self.setup.spots, start=None)
            task = build_patch_task(self.setup, np.load(self.pictures), select_device(self.device))
            metadata = self.train_network(network, task, checkpoint)
            return StoredModel(network, [], metadata | {"learned": "pictures"})

        self.load_or_train_model("pretraining", {"pictures": hash_file(self.pictures)}, train)


class WordStep(Step):
    """A step with word inputs. They are all None for a model with `reads: false`."""

    setup: WordTrainingConfig
    lexicon: Path | None = None
    words: Path | None = None
    untaught: Path | None = None
    fonts: Path | None = None

    @cached_property
    def vocabulary_and_fonts(self) -> tuple[dict[str, float], list[Path]]:
        """The vocabulary with its frequencies, and the fonts."""
        assert self.lexicon and self.words and self.fonts
        files = self.lexicon, self.words, self.untaught
        return read_vocabulary(*files, self.setup.model, self.setup.seed), sorted(
            self.fonts.glob("*.[ot]tf")
        )


class TrainModel(WordStep, TrainStep):
    setup: WordTrainingConfig
    start: Path | None = None
    trained_on: str | None = None

    def run(self) -> None:
        start = load_model(self.start) if self.start else None
        data: dict[str, Any] = {"start": start and start.facts["key"]}
        if self.setup.model.reads:
            vocabulary, fonts = self.vocabulary_and_fonts
            data |= {
                "vocabulary": hash_json([*vocabulary.items()]),
                "fonts": [*map(hash_file, fonts)],
            }
        if self.setup.model.kind == "predictive" and self.setup.model.reads:
            self.load_or_train_model("reader", data, lambda _: self._add_predictions())
        else:
            self.load_or_train_model("reader", data, partial(self._train, start))
        metadata = load_tensors(self.output("model"))["facts"]
        del metadata["origin"]
        labels = {"label": self.setup.label, "trained_on": self.trained_on}
        write_json(self.output("metrics"), labels | metadata)

    def _train(self, start: StoredModel | None, checkpoint: Path) -> StoredModel:
        model = self.setup.model
        metadata = {
            "reads": model.reads,
            "start": start.facts["learned"] if start else "random weights",
        }
        if not model.reads:
            outputs = start.network.output.out_features if start else model.vocabulary
            return StoredModel(
                initialize_network(self.setup, outputs, start), [], metadata | UNTRAINED_METRICS
            )
        vocabulary, fonts = self.vocabulary_and_fonts
        network = initialize_network(self.setup, len(vocabulary), start)
        task = build_word_task(self.setup, vocabulary, fonts, select_device(self.device))
        network.set_class_prior(torch.from_numpy(task.class_weights))
        metadata |= self.train_network(network, task, checkpoint)
        metadata |= {"vocabulary": len(vocabulary), "pixel_noise": model.pixel_noise}
        return StoredModel(network, list(vocabulary), metadata)

    def _add_predictions(self) -> StoredModel:
        """Load or train the feedforward backbone, and fit the prediction maps on it."""
        setup, device = self.setup, select_device(self.device)
        replace(self, setup=replace(setup, model=setup.model.to_feedforward())).run()
        backbone = load_model(self.output("model"))
        network = initialize_network(setup, len(backbone.words), None).to(device)
        assert isinstance(network, PredictiveCodingVGG)
        task = build_word_task(setup, *self.vocabulary_and_fonts, device)
        network.set_class_prior(torch.from_numpy(task.class_weights))
        trainer = build_trainer(network, task, setup.precision, device, compile_on_gpu=False)
        # After building the trainer, whose strategy may reinitialize the output layer.
        network.load_state_dict(backbone.network.state_dict(), strict=False)
        count = min(_PREDICTION_IMAGE_COUNT, task.image_count)
        network.fit_predictions(trainer.generate_batches(count, "predictions"))
        metadata = backbone.facts | {
            "accuracy": trainer.compute_accuracy(min(self.test_images, _RETEST_IMAGE_COUNT))
        }
        return StoredModel(network, backbone.words, metadata)


class RenderExamples(WordStep):
    """Render a few training images, for Figure 2."""

    def run(self) -> None:
        vocabulary, fonts = self.vocabulary_and_fonts
        words = dict(islice(vocabulary.items(), _EXAMPLE_COUNT))
        generator = build_word_task(self.setup, words, fonts, torch.device("cpu")).images
        images = generator.draw(np.arange(len(words)), np.random.default_rng(self.setup.seed), 1.0)
        np.savez_compressed(
            self.output("examples"), images=images.round().byte().numpy(), words=[*words]
        )


class ImportImagenet(Step):
    """Convert torchvision's ImageNet VGG-11 with batch norm into initial weights."""

    weights: Path

    def run(self) -> None:
        path = self.weights
        try:
            network = from_vgg11_bn(load_tensors(path), unit_noise=0)
        except ValueError as error:
            raise InputError(
                f"{path}: {error}. Use the weights of torchvision's vgg11_bn."
            ) from error
        metadata = {"learned": "ImageNet", "key": hash_file(path)}
        save_model(StoredModel(network, [], metadata), self.output("model"))


log = logging.getLogger(__name__)

# Increment when the same settings and data would give different weights, beyond rounding.
TRAINING_VERSION = 1


def copy_or_train_model(
    store: Path, origin: CacheKey, train: Callable[[Path], StoredModel], destination: Path
) -> None:
    """Copy the stored model to `destination`. If it is missing, call `train(checkpoint)` first."""
    key = get_cache_path(store, origin, get_legacy_network_keys(origin)).name
    model_path, checkpoint = store / f"{key}.pt", store / f"{key}.checkpoint.pt"
    if validate_cache_file(model_path):
        log.info("%s: found already trained as %s", destination, model_path)
    else:
        reader = train(checkpoint)
        reader.facts.update(key=key, origin=asdict(origin))
        save_model(reader, model_path)
    checkpoint.unlink(missing_ok=True)
    remove_partial_writes(checkpoint)
    remove_partial_writes(model_path)
    shutil.copyfile(model_path, destination)
