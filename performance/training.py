"""Training steps at laptop and paper size, and activation extraction, against the baselines."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from performance import baselines
from performance.baselines import time_baseline_training
from performance.setups import CPU, load_vocabulary, make_paper_setup, make_setup, make_training
from performance.timing import Measurement, make_throughput_row, time_call, time_interleaved
from PIL import Image

from brainlike.networks.activity import compute_layer_activity
from brainlike.networks.device import select_dtype
from brainlike.networks.settings import InferenceConfig
from brainlike.training.builders import initialize_network
from brainlike.training.configs import WordTrainingConfig

# The paper's batch size of 128 would need over 16 GB in the baseline.
CPU_BATCH_SIZE = 16
LAPTOP_STEPS, LAPTOP_ROUNDS = 5, 4


def time_training_steps(
    setup: WordTrainingConfig, steps: int, device: torch.device, **loader_options: Any
) -> list[float]:
    """Return the seconds that `steps` steps take in brainlike and in the baseline."""
    words, batch_size = list(load_vocabulary(setup)), setup.recipe.batch
    training = make_training(setup, device)
    with TemporaryDirectory() as directory:
        baselines.write_pngs(Path(directory), words, steps * batch_size)
        batches = baselines.make_loader(Path(directory), batch_size, shuffle=True, **loader_options)
        baseline = baselines.make_trainer(baselines.build_noisy_vgg11(len(words)), batches, device)
        return time_interleaved(lambda: training.advance(steps), baseline, repeats=3)


def measure() -> Iterator[Measurement]:
    yield _measure_laptop_step()
    for dtype in dict.fromkeys([torch.float32, select_dtype("auto", CPU)]):
        precision = str(dtype).removeprefix("torch.")
        times = time_training_steps(make_paper_setup(CPU_BATCH_SIZE, precision), 1, CPU)
        yield make_throughput_row(f"paper-size training step, {precision}", CPU_BATCH_SIZE, *times)
    yield _measure_activations(count=33)


def _measure_activations(count: int) -> Measurement:
    setup = make_paper_setup(CPU_BATCH_SIZE)
    words = list(load_vocabulary(setup))
    network = initialize_network(setup, len(words), None)
    baseline = baselines.build_noisy_vgg11(len(words))
    with TemporaryDirectory() as directory:
        baselines.write_pngs(Path(directory), words, count)
        images = np.array([Image.open(path) for path in Path(directory).glob("*/*.png")])
        times = time_interleaved(
            lambda: compute_layer_activity(
                network,
                words[:count],
                images,
                inference=InferenceConfig(seed=0, batch_norm="running"),
            ),
            lambda: baselines.compute_layer_norms(
                baseline, baselines.make_loader(Path(directory), CPU_BATCH_SIZE)
            ),
            repeats=3,
        )
    return make_throughput_row("paper-size activity, running statistics", count, *times)


def _measure_laptop_step() -> Measurement:
    # No curriculum: its first steps have fewer classes and are therefore cheaper.
    training, baseline = (
        make_training(make_setup({"model": {"recipe": "plain"}})) for _ in range(2)
    )
    timings = [
        (time_call(lambda: training.advance(LAPTOP_STEPS)), elapsed)
        for elapsed in islice(time_baseline_training(baseline, LAPTOP_STEPS), LAPTOP_ROUNDS)
    ]
    step_times, baseline_totals = np.transpose(timings)
    times = np.median(step_times[1:]), np.median(np.diff(baseline_totals))
    return make_throughput_row("laptop-size training step", LAPTOP_STEPS * training.batch, *times)
