"""The leaderboard's intervals, each computed once on data simulated under its null hypothesis."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.random import Generator

from brainlike.benchmarks.dataset import DataSet, Material, Waves
from brainlike.benchmarks.datasets.form_priming import FormPriming
from brainlike.benchmarks.datasets.lexical_decision import LexicalDecision
from brainlike.benchmarks.split import DECISION_TIME, LayerValues, Split, assign_quarters
from brainlike.scoring.score import Score
from brainlike.stats.intervals import compute_percentile_interval
from brainlike.studies.people.leaderboard import combine_seeds


def compute_samples(
    data: DataSet, dataset_data: Material, layers: np.ndarray, metric: str, name: str = ""
) -> np.ndarray:
    names = [name or f"layer{n}" for n in range(layers.shape[1])]
    split = Split.from_quarters(dataset_data.items["quarter"], "untouched", 100, len(layers))
    return data.score(dataset_data, LayerValues(pd.DataFrame(layers, columns=names)), split)[
        metric
    ].samples


def is_significant(samples: np.ndarray) -> bool:
    return compute_percentile_interval(samples).low > 0


def make_items(n: int, **columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"text": list(map(str, range(n))), "quarter": np.arange(n) % 4, **columns})


def run_evoked_null(rng: Generator) -> bool:
    times = np.arange(0.09, 0.5, 0.03)
    shared = rng.standard_t(5, (80, 1)) + rng.normal(size=(80, len(times)))
    waves = shared + 2 * rng.normal(size=(10, 80, len(times)))
    dataset_data = Material(make_items(80), {"waves": waves, "times": times})
    return is_significant(compute_samples(Waves(), dataset_data, rng.gamma(2, size=(80, 20)), "r"))


def run_difference_null(rng: Generator) -> bool:
    y_true = rng.normal(size=100)
    dataset_data = Material(make_items(100, value=y_true))
    a, b = (y_true[:, None] + 1.5 * rng.standard_t(5, (100, 6)) for _ in range(2))
    return is_significant(
        compute_samples(DataSet(), dataset_data, a, "r")
        - compute_samples(DataSet(), dataset_data, b, "r")
    )


def run_seed_null(rng: Generator) -> bool:
    y_true = rng.normal(size=200)
    dataset_data = Material(make_items(200, value=y_true))

    def score_training(expected_r: float) -> Score:
        layer = expected_r * y_true + np.sqrt(1 - expected_r**2) * rng.normal(size=200)
        return Score.from_samples(compute_samples(DataSet(), dataset_data, layer[:, None], "r"))

    seeds = [score_training(r) for r in rng.uniform(0.3, 0.9, 3)]
    reader = combine_seeds(seeds, int(rng.integers(2**32)))
    return is_significant(np.subtract(reader.samples, score_training(0.6).samples))


def run_pair_null(rng: Generator) -> bool:
    pairs = np.array(list(combinations(range(26), 2)))
    # Each letter has a random effect, independently in the ratings and in each layer.
    values = rng.normal(size=(26, 9))[pairs].sum(axis=1) + rng.normal(size=(len(pairs), 9))
    text, other = pairs.T.astype(str)
    items = make_items(len(pairs), value=values[:, 0]).assign(text=text, other=other)
    items["quarter"] = assign_quarters(items, primed=False)
    return is_significant(compute_samples(DataSet(), Material(items), values[:, 1:], "r"))


def run_priming_null(rng: Generator) -> bool:
    target, rank = np.divmod(np.arange(24 * 28), 28)
    items = pd.DataFrame({"text": target, "rank": rank, "quarter": target % 4})
    layers = rng.normal(size=(28, 8))[rank] + rng.normal(size=(len(items), 8))
    return is_significant(
        compute_samples(FormPriming(), Material(items), layers, "tau_other_kinds")
    )


def run_added_r2_null(rng: Generator) -> bool:
    covariates = dict(
        zip(["frequency", "length", "neighbours"], rng.normal(size=(3, 300)), strict=True)
    )
    y_true, model = rng.gamma(3, size=(2, 300)) - covariates["frequency"]
    dataset_data = Material(make_items(300, value=y_true, **covariates))
    return is_significant(
        compute_samples(LexicalDecision(), dataset_data, model[:, None], "added_r2", DECISION_TIME)
    )


TESTS = {
    ("people: a model fits the EEG", "80 words, 10 people, 20 layers"): run_evoked_null,
    ("people: one model leads another", "100 words, two equally good models"): run_difference_null,
    ("people: a reader leads a baseline", "200 words, 3 unequal seeds"): run_seed_null,
    ("people: a model fits ratings of pairs", "26 letters, 8 layers"): run_pair_null,
    ("people: a model orders the primes", "28 kinds, 24 targets, 8 layers"): run_priming_null,
    ("people: decision time adds variance", "300 words, skewed times"): run_added_r2_null,
}
