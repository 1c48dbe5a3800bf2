"""Time to equal accuracy on 1,000 words for two recipes, and the agreement of their layers."""

import logging
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import pandas as pd
from performance.baselines import time_baseline_training
from performance.setups import RESULTS, make_setup, make_training
from performance.timing import Measurement, make_row

from brainlike.core.tables import read_table
from brainlike.networks.activity import compute_layer_activity
from brainlike.networks.settings import InferenceConfig
from brainlike.stats.correlation import zscore
from brainlike.training.loop import Trainer

log = logging.getLogger(__name__)

MEDIUM = {"vocabulary": 1000, "frequency_power": 0}
TEST_IMAGES, SEEDS = 3000, 2
MAX_STEPS, STEPS_BETWEEN_TESTS, BASELINE_STEPS = 8000, 250, 10


def measure() -> Iterator[Measurement]:
    trainings = [
        make_training(make_setup({"model": MEDIUM | {"shuffle": seed}})) for seed in range(SEEDS)
    ]
    for training in trainings:
        training.advance(training.steps)
    seconds = float(np.mean([training.seconds for training in trainings]))
    accuracy = np.mean([training.compute_accuracy(TEST_IMAGES) for training in trainings])
    yield make_row("1,000 words: accuracy of the default recipe", 100 * accuracy, "%")

    paper = _make_paper_training()
    while (
        paper_accuracy := paper.compute_accuracy(TEST_IMAGES)
    ) < accuracy and paper.global_step < MAX_STEPS:
        log.info(
            "paper's recipe: %d steps, %.0f s, %.3f",
            paper.global_step,
            paper.seconds,
            paper_accuracy,
        )
        paper.advance(STEPS_BETWEEN_TESTS)
    # If MAX_STEPS comes first, the paper's recipe is less accurate and the ratios are lower bounds.
    yield make_row("1,000 words: accuracy of the paper's recipe", 100 * paper_accuracy, "%")
    yield make_row("1,000 words: steps of the paper's recipe", paper.global_step, "steps")
    # Plain PyTorch takes the same steps, so only a few of them are timed.
    step_seconds = (
        np.median(
            np.diff([*islice(time_baseline_training(_make_paper_training(), BASELINE_STEPS), 4)])
        )
        / BASELINE_STEPS
    )
    for baseline, baseline_seconds in {
        "plain PyTorch": step_seconds * paper.global_step,
        "our engine": paper.seconds,
    }.items():
        yield Measurement(
            f"1,000 words: training, against the paper's recipe in {baseline}",
            seconds,
            baseline_seconds,
            "s",
            baseline_seconds / seconds,
        )

    means = list(map(_compute_condition_means, trainings))
    reference = _compute_condition_means(paper)
    within = np.mean([_compute_rms_distance(*pair) for pair in combinations(means, 2)])
    between = np.mean([_compute_rms_distance(training, reference) for training in means])
    name = "1,000 words: condition means from the paper's recipe, beside those of another seed"
    yield Measurement(name, between, within, "z", None)


def _make_paper_training() -> Trainer:
    return make_training(make_setup({"model": MEDIUM | {"recipe": "paper"}}))


def _compute_condition_means(training: Trainer) -> np.ndarray:
    stimuli = np.load(RESULTS / "stimuli/images/canvas.npz")
    inference = InferenceConfig(seed=0, batch_norm="whole_set")
    norms = pd.DataFrame(
        compute_layer_activity(training.network, stimuli["ids"], stimuli["images"], inference)
    )
    conditions = read_table(RESULTS / "stimuli/stimuli.tsv").set_index("id")["condition"]
    return (
        pd.DataFrame(zscore(norms)).groupby(conditions[stimuli["ids"]].to_numpy()).mean().to_numpy()
    )


def _compute_rms_distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.square(a - b).mean()))
