"""Timings that need a CUDA GPU. The trained model, its figures and its verdicts are retained."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import yaml
from performance.commands import time_snakemake
from performance.setups import make_paper_setup, make_setup, make_training
from performance.timing import Measurement, make_row, make_throughput_row
from performance.training import time_training_steps

from brainlike.core.files import read_json
from brainlike.networks.device import select_device
from brainlike.planning.config import merge_config
from brainlike.training.cost import measure_throughput

BATCH_SIZE, STEPS = 128, 50
CONFIG, STUDY = Path(__file__).with_name("gpu.yaml"), Path("results/gpu_study")
# The time spent on training steps, excluding compilation.
TRAINING_SECONDS = 400


def measure() -> Iterator[Measurement]:
    config = yaml.safe_load(CONFIG.read_text())
    device = select_device(config["training"]["device"])
    loader_options = {"num_workers": os.cpu_count(), "persistent_workers": True, "pin_memory": True}
    times = time_training_steps(make_paper_setup(BATCH_SIZE), STEPS, device, **loader_options)
    yield make_throughput_row("GPU: paper-size training", BATCH_SIZE * STEPS, *times)

    STUDY.mkdir(exist_ok=True)
    (STUDY / "config.yaml").write_text(yaml.safe_dump(_limit_training_length(config, device)))
    torch.cuda.empty_cache()
    time_snakemake("quickstart", "--directory", str(STUDY))
    metrics = read_json(STUDY / f"results/{config['scale']}/models/final/metrics.json")
    yield make_row("GPU: paper-size final, training", metrics["seconds"], "s")
    yield make_row("GPU: paper-size final, images", metrics["images"], "images")
    yield make_row("GPU: paper-size final, accuracy", 100 * metrics["accuracy"], "%")


def _limit_training_length(config: dict[str, Any], device: torch.device) -> dict[str, Any]:
    speed = measure_throughput(make_training(make_setup(config), device))
    length = {"images": int(TRAINING_SECONDS * speed), "images_per_word": 0}
    return merge_config(config, {"training": {"recipes": {"fast": length}}})
