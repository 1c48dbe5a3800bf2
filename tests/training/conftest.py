from pathlib import Path

import matplotlib
import pytest
import torch

from brainlike.planning.training import build_training_config
from brainlike.registry import load_config
from brainlike.training.builders import build_word_task, initialize_network
from brainlike.training.loop import Trainer

CPU = torch.device("cpu")
WORDS = {"KISSA": 8, "KOIRA": 4, "TALO": 2, "YSTÄVÄ": 1, "MAA": 1, "OPETTAJA": 1}


@pytest.fixture(scope="session")
def fonts():
    directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return [directory / "DejaVuSans.ttf", directory / "DejaVuSerif.ttf"]


@pytest.fixture
def make_trainer(fonts):
    def make(
        steps,
        recipe="fast",
        dtype=torch.float32,
        scale="tiny",
        tuning=None,
        compiled=False,
        **model,
    ):
        tuned = {"images": 16 * steps, "batch": 16} | (tuning or {})
        user_config = {
            "model": {"recipe": recipe} | model,
            "training": {"recipes": {recipe: tuned}},
        }
        config = load_config({"scale": scale} | user_config)
        setup = build_training_config(config, config.model)
        network = initialize_network(setup, len(WORDS), start=None)
        return Trainer(network, build_word_task(setup, WORDS, fonts, CPU), dtype, compiled=compiled)

    return make
