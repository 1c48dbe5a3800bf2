"""Designs with sampled units beyond participants and items, and the tests that they stress.

A design draws one null study, or with `effect` a study with that true slope.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from brainlike.scoring.encoding import score_encoding
from brainlike.scoring.time_maps import ParticipantData, build_cluster_table, correlate_over_time
from brainlike.stats.correlation import zscore
from brainlike.stats.crossed import CrossedEstimates, fit_responses
from brainlike.stats.hypothesis_tests import run_t_test
from brainlike.stats.mixed_models import mixed_contrast
from brainlike.stats.regression import fit_regression

ALPHA = 0.05


def is_rejected(p_value: float | None) -> bool | None:
    """Return whether `p_value` is below `ALPHA`, or None if it is missing."""
    return None if pd.isna(p_value) else bool(p_value < ALPHA)


class Study(NamedTuple):
    predictor: np.ndarray
    responses: np.ndarray
    """(n_participants, n_stimuli), with NaN for a missing value."""
    units: np.ndarray
    """(n_stimuli, n_factors): the items, and then any groups."""
    conditions: np.ndarray | None = None


def simulate_random_slopes(
    rng: Generator, participant_count: int, slope_sd: float = 0.5, item_sd: float = 0
) -> Study:
    predictor = rng.normal(size=80)
    responses = rng.normal(0, slope_sd, (participant_count, 1)) * predictor
    responses += rng.normal(0, item_sd, 80) + rng.normal(size=responses.shape)
    return Study(predictor, zscore(responses.T).T, np.arange(80)[:, None])


def simulate_crossed_cues(rng: Generator) -> Study:
    """The predictor is a property of the cue, and the items are the targets."""
    cues, targets = np.divmod(np.arange(12 * 20), 20)
    effects = rng.normal(0, 0.4, 12)[cues] + rng.normal(0, 0.4, 20)[targets]
    responses = zscore(effects[:, None] + rng.normal(size=(len(cues), 16))).T
    return Study(rng.normal(size=12)[cues], responses, np.column_stack([targets, cues]))


def simulate_nested_words(rng: Generator) -> Study:
    """The predictor and the response have independent sentence intercepts."""
    sentences, words = np.arange(20).repeat(8), np.arange(160)
    predictor = rng.normal(0, 0.7, 20)[sentences] + rng.normal(size=160)
    effects = rng.normal(0, 0.4, 20)[sentences] + rng.normal(0, 0.4, 160)
    responses = zscore(effects[:, None] + rng.normal(size=(160, 16))).T
    return Study(predictor, responses, np.column_stack([words, sentences]))


def simulate_nested_items(rng: Generator) -> Study:
    """Each participant has an intercept and 20 items. The predictor differs between two groups."""
    participants, items = np.arange(16).repeat(20), np.arange(320)
    responses = np.full((16, 320), np.nan)
    responses[participants, items] = rng.normal(0, 0.6, 16)[participants] + rng.normal(size=320)
    groups = participants // 8
    return Study(2 * groups + rng.normal(size=320), responses, items[:, None], groups)


def simulate_unequal_variances(rng: Generator, small_count: int = 8) -> Study:
    """The items of the smaller condition have twice the SD."""
    items = np.arange(80 + small_count)
    is_second = items >= 80
    effects = rng.normal(0, np.where(is_second, 1, 0.5))
    responses = zscore(effects[:, None] + rng.normal(size=(len(items), 16))).T
    return Study(is_second.astype(float), responses, items[:, None], is_second)


def simulate_running_text(rng: Generator) -> Study:
    """Item means of repeated words in 10 stories, each with its own intercept and slope."""
    stories, words = np.arange(10).repeat(30), rng.zipf(1.3, 300) % 150
    predictor = rng.normal(size=150)[words] + rng.normal(size=300)
    intercepts, slopes = rng.normal(0, [[0.7], [0.2]], (2, 10))[:, stories]
    means = intercepts + slopes * predictor + rng.normal(0, 0.5, 150)[words] + rng.normal(size=300)
    return Study(predictor, means[None], np.column_stack([words, stories]))


def simulate_lists(rng: Generator) -> Study:
    """Each of 4 lists has 30 items and 3 participants. The predictor differs between lists."""
    lists, items = np.arange(4).repeat(30), np.arange(120)
    responses = rng.normal(0, 0.6, (12, 1)) + rng.normal(0, 0.4, 120) + rng.normal(size=(12, 120))
    responses[np.arange(12)[:, None] % 4 != lists] = np.nan
    return Study(lists + rng.normal(size=120), responses, items[:, None])


def compute_fit_p_value(study: Study) -> float:
    x = study.predictor[:, None]
    conditions = np.zeros(len(x)) if study.conditions is None else study.conditions
    fit = fit_responses(x, x, study.responses, conditions, study.units)
    return CrossedEstimates([fit], [[0]], [False]).test(np.ones((1, 1)), ALPHA)["p"][0]


def compute_regression_p_value(study: Study) -> float:
    return fit_regression(pd.DataFrame(study.predictor), study.responses, study.units)["p"][0]


def compute_contrast_p_value(study: Study) -> float:
    """The conditions are the two sides of the predictor's mean."""
    participants, stimuli = np.nonzero(np.isfinite(study.responses))
    items, *groups = study.units[stimuli].T
    is_second = (study.predictor > study.predictor.mean())[stimuli]
    named = {str(index): labels for index, labels in enumerate(groups)}
    return mixed_contrast(
        study.responses[participants, stimuli], is_second, participants, items, named
    ).p


def compute_layer_p_value(study: Study) -> float:
    means = study.responses.mean(axis=0)
    return float(run_t_test(means[study.predictor == 0], means[study.predictor == 1]).p)


def compute_cluster_p_value(study: Study) -> float:
    ids = np.arange(len(study.predictor))
    layers = pd.DataFrame(study.predictor, pd.Index(ids, name="id"))
    participants = [ParticipantData(ids, values[:, None]) for values in study.responses]
    time_map = correlate_over_time(layers, participants, study.units)
    return build_cluster_table(time_map, ["x"], np.zeros(1), 100, 0)["p"][0]


def compute_encoding_p_value(study: Study) -> float:
    rng = np.random.default_rng(0)
    features = zscore(np.column_stack([study.predictor, rng.normal(size=(80, 3))]))
    covariates = rng.normal(size=(80, 1))
    p_value = score_encoding(features, study.responses[..., None], covariates, study.units).p_value
    return np.nan if p_value is None else p_value


def run_layer_selection_test(
    rng: Generator, participant_count: int, slope_sd: float, item_sd: float
) -> bool | None:
    """Each of 8 uncorrelated layers has one feature, on which the participants have slopes."""
    layers = rng.normal(size=(8, 80))
    responses = rng.normal(0, slope_sd, (participant_count, 8)) @ layers
    responses += rng.normal(0, item_sd, 80) + rng.standard_t(5, responses.shape)
    features = {str(index): layer[:, None] for index, layer in enumerate(layers)}
    return is_rejected(score_encoding(features, responses[..., None]).p_value)


def run_test(
    compute_p_value: Callable[[Study], float],
    simulate: Callable[[Generator], Study],
    rng: Generator,
    effect: float = 0,
) -> bool | None:
    study = simulate(rng)
    p = compute_p_value(study._replace(responses=study.responses + effect * study.predictor))
    return is_rejected(p)


DESIGNS = {
    **{
        f"random slopes, {count} participants": partial(
            simulate_random_slopes, participant_count=count
        )
        for count in (3, 5, 12)
    },
    "weak random slopes, 3 participants": partial(
        simulate_random_slopes, participant_count=3, slope_sd=0.2, item_sd=0.5
    ),
    "12 cues crossed with 20 targets": simulate_crossed_cues,
    "20 sentences of 8 words": simulate_nested_words,
    "two groups, each participant with own items": simulate_nested_items,
    "80 items against 8 with twice the SD": simulate_unequal_variances,
    "item means of 10 stories with random slopes": simulate_running_text,
    "4 lists, each with 3 participants of its own": simulate_lists,
}
_NAMES = list(DESIGNS)
_TESTS = {
    "A fit is not zero": (compute_fit_p_value, _NAMES),
    "A regression coefficient is not zero": (compute_regression_p_value, _NAMES),
    "A pattern adds to covariates": (compute_encoding_p_value, _NAMES[:3]),
    "Conditions differ (mixed model)": (compute_contrast_p_value, _NAMES[4:8]),
    "A cluster over time, and layers or sensors": (compute_cluster_p_value, _NAMES[4:6]),
    "Conditions differ in a layer": (compute_layer_p_value, _NAMES[7:8]),
}
TESTS = {
    (test, name): partial(run_test, compute_p_value, DESIGNS[name])
    for test, (compute_p_value, names) in _TESTS.items()
    for name in names
} | {
    ("The best of 8 patterns predicts", "random slopes, 5 participants"): partial(
        run_layer_selection_test, participant_count=5, slope_sd=0.3, item_sd=0
    ),
    ("The best of 8 patterns predicts", "large item effects, 12 participants"): partial(
        run_layer_selection_test, participant_count=12, slope_sd=0, item_sd=3
    ),
}
