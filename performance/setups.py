"""Build trainings from the outputs of `make run`."""

from pathlib import Path
from typing import Any

import torch

from brainlike.networks.storage import load_model
from brainlike.planning.training import build_training_config
from brainlike.registry import load_config
from brainlike.training.builders import build_trainer, build_word_task, initialize_network
from brainlike.training.configs import WordTrainingConfig
from brainlike.training.loop import Trainer
from brainlike.training.vocabulary import read_vocabulary

CPU = torch.device("cpu")
RESULTS = Path("results/laptop")
FONTS = sorted(RESULTS.glob("stimuli/fonts/*.ttf"))


def make_setup(overrides: dict[str, Any]) -> WordTrainingConfig:
    # Avoid the default seed, on which the recipe was tuned.
    config = load_config({"seed": 7} | overrides)
    return build_training_config(config, config.model)


def load_vocabulary(setup: WordTrainingConfig) -> dict[str, float]:
    files = RESULTS / "stimuli/lexicon.tsv", RESULTS / "stimuli/experiment_words.txt"
    return read_vocabulary(*files, RESULTS / "stimuli/untaught_texts.txt", setup.model, setup.seed)


def make_training(setup: WordTrainingConfig, device: torch.device = CPU) -> Trainer:
    words, pretrained = load_vocabulary(setup), setup.model.pretrained
    initial_network = load_model(RESULTS / "pretraining/pictures.pt", CPU) if pretrained else None
    network = initialize_network(setup, len(words), initial_network)
    task = build_word_task(setup, words, FONTS, device)
    return build_trainer(network, task, setup.precision, device, compile_on_gpu=True)


def make_paper_setup(batch_size: int, precision: str = "auto") -> WordTrainingConfig:
    training = {"precision": precision, "recipes": {"paper": {"batch": batch_size}}}
    return make_setup({"scale": "paper", "model": {"pretrained": False}, "training": training})
