"""Import the authors' final model from its PyTorch checkpoint."""

import logging
from argparse import Namespace
from pathlib import Path

import numpy as np
from torch.serialization import safe_globals

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed, hash_file, write_json
from brainlike.core.step import Step
from brainlike.networks.activity import ActivationExtractor, describe_responses
from brainlike.networks.device import select_device
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.storage import StoredModel, load_tensors, save_model
from brainlike.networks.vgg import VGG, from_vgg11_bn
from brainlike.release.settings import UNIT_NOISE
from brainlike.release.stimuli import read_output_words
from brainlike.stimuli.drawing import TextRenderer
from brainlike.stimuli.fonts import find_bundled_fonts
from brainlike.stimuli.settings import PAPER_CANVAS, RenderingConfig

log = logging.getLogger(__name__)


def read_checkpoint(path: Path, word_count: int) -> VGG:
    """Load the authors' VGG-11, which must have `word_count` output units.

    Only tensors, built-in values and the training's `argparse.Namespace` are unpickled.
    """
    with safe_globals([Namespace]):
        content = load_tensors(path)
    try:
        # Training on several GPUs puts `module.` into the names.
        weights = {key.replace("module.", ""): v for key, v in content["state_dict"].items()}
        network = from_vgg11_bn(weights, UNIT_NOISE)
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: is not the authors' VGG-11 checkpoint ({error}).") from error
    if (unit_count := network.architecture.outputs) != word_count:
        raise InputError(
            f"{path}: has {unit_count:,} output units, but train.csv has {word_count:,} words."
        )
    return network


TEST_WORD_COUNT = 200


class ImportCheckpoint(Step):
    """Convert the authors' final model to a model file, and measure its accuracy."""

    checkpoint: Path
    labels: Path
    name: str
    device: str

    def run(self) -> None:
        words = read_output_words(self.labels)
        network = read_checkpoint(self.checkpoint, len(words))
        accuracy = _compute_accuracy(network.to(select_device(self.device)), words)
        log.info("Accuracy on a sample of the vocabulary: %.1f%%", 100 * accuracy)
        metadata = {
            "reads": True,
            "start": "ImageNet, trained by van Vliet et al.",
            "accuracy": accuracy,
            "vocabulary": len(words),
            "images": 0,
            "seconds": 0,
            "key": hash_file(self.checkpoint),
        }
        save_model(StoredModel(network, words, metadata), self.output("model"))
        write_json(self.output("metrics"), {"label": self.name} | metadata)


def _compute_accuracy(network: VGG, words: list[str]) -> float:
    """Measure accuracy on a sample of `words`, so that a faulty import flags the model."""
    rng = np.random.default_rng(derive_seed("test words"))
    units = rng.permutation(len(words))[:TEST_WORD_COUNT]
    renderer = TextRenderer.from_capital_height(
        find_bundled_fonts()["Arimo"], RenderingConfig().capital_height, PAPER_CANVAS
    )
    texts = [words[unit] for unit in units]
    images = np.array([renderer.draw(text) for text in texts])
    extractor = ActivationExtractor(network, texts, images, InferenceConfig(seed=0))
    return float(np.mean(describe_responses(extractor)[1]["output"] == units))
