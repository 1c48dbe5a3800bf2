"""The statistical tests of the reading study and `compare`. Each function runs one on null data."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from performance.null_units import ALPHA, is_rejected
from scipy import ndimage, sparse

from brainlike.fits.entries import LayerPredictor, RankingEntry
from brainlike.fits.observations import Observations
from brainlike.fits.ranks import estimate_fits
from brainlike.scoring.encoding import score_encoding
from brainlike.scoring.rsa import compute_rsa_time_map
from brainlike.scoring.time_maps import ParticipantData, build_cluster_table, correlate_over_time
from brainlike.stats.correlation import compute_correlation_p_value, compute_partial_correlation
from brainlike.stats.hypothesis_tests import run_t_test
from brainlike.stats.mixed_models import mixed_contrast
from brainlike.stats.seeds import compute_contrast_interval, compute_variance_ratio_p_value
from brainlike.studies.reading.brain_score import (
    compute_brain_scores,
    compute_source_p_values,
    split_stimuli,
)

PERMUTATION_COUNT = 100


@dataclass(frozen=True)
class Experiment:
    participant_count: int
    display_count: int
    repeats: int = 1
    """The number of stimulus ids per display."""
    between: bool = False
    """Whether condition is a between-participant factor."""

    @property
    def items(self) -> np.ndarray:
        return np.arange(self.display_count).repeat(self.repeats)

    @property
    def is_second_condition(self) -> np.ndarray:
        return self.items >= self.display_count / 2

    @property
    def index(self) -> pd.MultiIndex:
        ids = [f"{number:04}" for number in range(len(self.items))]
        return pd.MultiIndex.from_arrays(
            [np.where(self.is_second_condition, "b", "a"), ids], names=["condition", "id"]
        )

    def sample_per_display(self, rng: Generator, *shape: int) -> np.ndarray:
        return rng.normal(size=(self.display_count, *shape))[self.items]

    def simulate_responses(self, rng: Generator, *shape: int) -> np.ndarray:
        """Return (n_participants, n_stimuli, *shape), with NaN for missing trials."""
        size, singleton_axes = (self.participant_count, len(self.items)), [1] * len(shape)
        level, effect = rng.normal(0, 0.4, (2, self.participant_count, 1))
        values = (level + effect * self.is_second_condition).reshape(*size, *singleton_axes)
        values = (
            values + 0.6 * self.sample_per_display(rng, *shape) + rng.standard_t(5, (*size, *shape))
        )
        missing = rng.random(size) < 0.15
        if self.between:
            groups = np.arange(self.participant_count) % 2 == 0
            missing |= groups[:, None] == self.is_second_condition
        values[missing] = np.nan
        return values

    def simulate_recordings(self, rng: Generator, *shape: int) -> list[ParticipantData]:
        ids = self.index.get_level_values("id").to_numpy()
        responses = ndimage.uniform_filter1d(self.simulate_responses(rng, *shape), 3)
        observed = np.isfinite(responses).reshape(*responses.shape[:2], -1).all(axis=2)
        return [
            ParticipantData(ids[rows], values[rows])
            for values, rows in zip(responses, observed, strict=True)
        ]


def run_mixed_contrast_test(design: Experiment, rng: Generator) -> bool | None:
    values = design.simulate_responses(rng)
    participants, stimuli = np.nonzero(np.isfinite(values))
    arrays = (
        values[participants, stimuli],
        design.is_second_condition[stimuli],
        participants,
        design.items[stimuli],
    )
    return is_rejected(mixed_contrast(*arrays).p)


def run_fit_test(
    design: Experiment,
    rng: Generator,
    *,
    within=False,
    pair=False,
    with_covariates=False,
    layer_count=6,
    shared_weight=1,
    either_sign=True,
    component_count=1,
) -> bool | None:
    """Test a fit against zero or, with `pair`, the difference between two equally good models.

    `shared_weight` scales what the layers have in common. The fit is the mean over components.
    """
    causes, index = design.sample_per_display(rng, 2), design.index
    regressors = np.column_stack([causes, design.sample_per_display(rng, 2)])
    covariates = pd.DataFrame(regressors, index.get_level_values("id")) if with_covariates else None
    values = np.array([design.simulate_responses(rng) for _ in range(component_count)])
    values += within * design.is_second_condition
    values += (pair or with_covariates) * 0.4 * causes.sum(axis=1)
    components, participants, stimuli = np.nonzero(np.isfinite(values))
    trials = pd.DataFrame(
        {
            "component": components.astype(str),
            "participant": participants,
            "item": design.items[stimuli],
            "amplitude": values[components, participants, stimuli],
        },
        index[stimuli],
    ).reset_index()
    responses = trials.groupby(["component", "condition", "id", "item"], as_index=False)
    responses = responses["amplitude"].mean().assign(data="user")
    entries = []
    for cause in causes.T[: 1 + pair]:
        shared = shared_weight * (cause + design.is_second_condition)[:, None]
        layers = pd.DataFrame(design.sample_per_display(rng, layer_count) + shared, index)
        model = LayerPredictor(layers.rename(columns=str), ["a", "b"], responses, None, either_sign)
        entries.append(RankingEntry("model", [model]))
    observations = Observations(responses, trials, ALPHA)
    *_, (_, _, estimates, _) = estimate_fits(entries, responses, observations, within, covariates)
    return is_rejected(estimates.test(np.array([[-1, 1] if pair else [1]]), ALPHA)["p"][0])


def run_encoding_test(design: Experiment, rng: Generator) -> bool | None:
    """The responses depend only on a covariate, which the patterns also contain."""
    covariates = design.sample_per_display(rng, 2)
    patterns = design.sample_per_display(rng, 2, 12) + covariates[:, :1, None]
    layers = {str(index): patterns[:, index] for index in range(patterns.shape[1])}
    responses = design.simulate_responses(rng) + covariates[:, 0]
    p_value = score_encoding(layers, responses[..., None], covariates, design.items).p_value
    return is_rejected(p_value)


def run_time_cluster_test(design: Experiment, rng: Generator, *, patterns=False) -> bool | None:
    if patterns:
        features = np.moveaxis(design.sample_per_display(rng, 3, 5), 1, 0)
        ids = design.index.get_level_values("id")
        time_map = compute_rsa_time_map(
            ids, features @ features.mT, design.simulate_recordings(rng, 6, 4)
        )
    else:
        layers = pd.DataFrame(design.sample_per_display(rng, 3).cumsum(axis=1), design.index)
        time_map = correlate_over_time(layers, design.simulate_recordings(rng, 15), design.items)
    times = np.arange(time_map.by_stimuli.shape[2], dtype=float)
    table = build_cluster_table(time_map, list("xyz"), times, PERMUTATION_COUNT, 0)
    return is_rejected(table["p"].min())


def run_brain_score_test(design: Experiment, rng: Generator) -> bool:
    features = design.sample_per_display(rng, 6)
    responses = np.moveaxis(design.simulate_responses(rng, 12, 4), 1, -1)
    parts = split_stimuli(design.is_second_condition, 0.25, rng, design.items)
    scores = compute_brain_scores(
        (features @ features.T)[None], responses, *parts, [1, 100], design.items
    )
    adjacency = sparse.coo_array(np.eye(12, k=1) + np.eye(12, k=-1))
    test = {"threshold": 3, "permutations": PERMUTATION_COUNT, "seed": 0}
    return compute_source_p_values(scores, adjacency, over_stimuli=True, **test).min() < ALPHA


def run_layer_contrast_test(rng: Generator) -> bool:
    return run_t_test(rng.gamma(4, size=30), rng.gamma(4, size=18)).p < ALPHA


def run_probe_correlation_test(rng: Generator) -> bool:
    length = rng.integers(3, 10, (80, 1))
    x, y = rng.gamma(2, size=(2, 80)) + length.T
    return compute_correlation_p_value(compute_partial_correlation(x, y, length), 80, 1) < ALPHA


def run_sweep_variance_test(rng: Generator) -> bool:
    return (
        compute_variance_ratio_p_value(rng.normal(size=(4, 1)), rng.normal(size=(5, 1)))[0] < ALPHA
    )


def run_seed_contrast_test(rng: Generator) -> bool:
    _, low, high = compute_contrast_interval(
        [rng.normal(size=n) for n in (3, 2, 1)], [2, -1, -1], ALPHA
    )
    return low * high > 0


SMALL_DESIGN, LARGE_DESIGN = Experiment(7, 24), Experiment(18, 90)
DESIGNS = {
    "7 people, 24 items": SMALL_DESIGN,
    "18 people, 90 items": LARGE_DESIGN,
    "10 people, 16 items under 9 ids each": Experiment(10, 16, repeats=9),
    "two groups of 8 people, 40 items": Experiment(16, 40, between=True),
}
_ON_ALL_DESIGNS = {
    "Conditions differ (mixed model)": run_mixed_contrast_test,
    "A held-out fit is not zero": run_fit_test,
    "A fit within conditions is not zero": partial(run_fit_test, within=True),
    "A fit beyond covariates is not zero": partial(run_fit_test, with_covariates=True),
    "A pattern adds to covariates": run_encoding_test,
    "One model fits better than another": partial(run_fit_test, pair=True),
    "A cluster over time, and layers or sensors": run_time_cluster_test,
}
_UNCORRELATED = "18 people, 90 items, 12 uncorrelated layers"
_run_uncorrelated_test = partial(run_fit_test, LARGE_DESIGN, layer_count=12, shared_weight=0)
# The keys seed the simulations, so changing one changes its rate.
TESTS = {
    **{
        (test, name): partial(run, design)
        for test, run in _ON_ALL_DESIGNS.items()
        for name, design in DESIGNS.items()
    },
    ("A held-out fit is not zero", _UNCORRELATED): _run_uncorrelated_test,
    ("A held-out fit of a fixed sign is not zero", _UNCORRELATED): (
        partial(_run_uncorrelated_test, either_sign=False)
    ),
    ("The mean fit over 4 components is not zero", "18 people, 90 items, one predictor"): (
        partial(run_fit_test, LARGE_DESIGN, layer_count=1, component_count=4)
    ),
    ("A cluster of similar patterns", "6 people, 60 items"): (
        partial(run_time_cluster_test, Experiment(6, 60), patterns=True)
    ),
    ("A cluster of brain scores", "18 people, 90 items"): partial(
        run_brain_score_test, LARGE_DESIGN
    ),
    ("Conditions differ in a layer", "30 and 18 skewed values"): run_layer_contrast_test,
    (
        "A layer follows a word property",
        "80 words, both tied to length",
    ): run_probe_correlation_test,
    ("A sweep varies more than seeds", "4 members, 5 seeds"): run_sweep_variance_test,
    ("An ingredient has an effect", "3, 2 and 1 seeds"): run_seed_contrast_test,
}
