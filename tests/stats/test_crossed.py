"""The paired test on simulations with known parameters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brainlike.stats.correlation import correlate
from brainlike.stats.crossed import CrossedEstimates, count_effective_layers, fit_responses
from brainlike.stats.selection import cross_validate_selection

NULLS = {
    "trial noise alone": {},
    "stimuli differ": {"stimuli": 0.3},
    "participants differ": {"participants": 0.1},
    "seeds differ": {"seeds": 0.3, "runs": 10},
    "layers tie": {"layers": 3},
    "all of these": {"stimuli": 0.3, "participants": 0.1, "seeds": 0.3, "runs": 10, "layers": 3},
}


def simulate_comparison(rng, n=560, stimuli=0, participants=0, seeds=0, runs=1, layers=1, effect=0):
    """A (one seed) and B (`runs` seeds) each track one of two causes. `effect` favors B."""
    conditions = np.arange(n) % 5
    causes = rng.normal(size=(2, n)) + 0.3 * (conditions - 2)
    weights = 0.1 + participants * rng.normal(size=(15, 2)) + [0, effect]
    responses = weights @ causes + stimuli * rng.normal(size=n) + rng.normal(size=(15, n))
    responses[rng.random(responses.shape) < 0.03] = np.nan
    average = pd.Series(np.nanmean(responses, axis=0))
    held_out, in_sample = [], []
    for cause in causes[[0] + [1] * runs]:
        activity = (1 + seeds * rng.normal()) * cause[:, None] + rng.normal(size=(n, layers))
        in_sample.append(activity[:, correlate(activity, average).argmax()])
        table = pd.DataFrame(activity).rename(columns=str)
        held_out.append(
            cross_validate_selection(table, average, np.arange(n)) if layers > 1 else activity[:, 0]
        )
    fit = fit_responses(np.transpose(held_out), np.transpose(in_sample), responses, conditions)
    estimates = CrossedEstimates([fit], [[0], range(1, runs + 1)], [True, True])
    return estimates.test(np.array([[-1, 1]]), 0.05).iloc[0]


def compute_rejection_rate(count, **parameters):
    rng = np.random.default_rng(0)
    return np.mean([simulate_comparison(rng, **parameters)["p"] < 0.05 for _ in range(count)])


@pytest.mark.parametrize("null", ["stimuli differ", "participants differ", "seeds differ"])
def test_paired_test_has_nominal_false_positive_rate(null):
    assert 0.02 <= compute_rejection_rate(300, n=150, **NULLS[null]) <= 0.085


def simulate_responses(seed, participant_count=6, n=40):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    return x, 0.4 * x[:, 0] + rng.normal(size=(participant_count, n)), np.arange(n) % 2


def compare_pair(*fits):
    return (
        CrossedEstimates(fits, [[0], [1]], [False, False]).test(np.array([[-1, 1]]), 0.05).iloc[0]
    )


def get_standard_error(result):
    return (result["high"] - result["value"]) / stats.t.isf(0.025, result["df"])


def test_stimulus_error_matches_jackknife():
    x, responses, _ = simulate_responses(0, participant_count=1, n=300)
    leave_one_out = [
        np.diff(correlate(np.delete(x, i, 0), np.delete(responses[0], i))) for i in range(300)
    ]
    result = compare_pair(fit_responses(x, x, responses, np.zeros(300)))
    assert get_standard_error(result) == pytest.approx(
        np.sqrt(299 * np.var(leave_one_out)), rel=0.02
    )


def test_participant_error_matches_jackknife():
    x, responses, conditions = simulate_responses(0, participant_count=60, n=2000)
    responses += np.random.default_rng(1).normal(size=(60, 1)) * x[:, 1]
    leave_one_out = [np.diff(correlate(x, np.delete(responses, i, 0).mean(0))) for i in range(60)]
    result = compare_pair(fit_responses(x, x, responses, conditions))
    assert get_standard_error(result) == pytest.approx(
        np.sqrt(59 * np.var(leave_one_out)), rel=0.05
    )


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 8), st.booleans())
def test_order_units_and_a_repeated_component_change_nothing(seed, participant_count, within):
    x, responses, conditions = simulate_responses(seed, participant_count)
    order = np.random.default_rng(seed).permutation(len(x))
    fit = fit_responses(x, x, responses, conditions, within=within)
    other = fit_responses(
        x[order], x[order], 1e-12 * responses[::-1, order], conditions[order], within=within
    )
    assert compare_pair(other).tolist() == pytest.approx(compare_pair(fit).tolist())
    assert compare_pair(fit, fit).tolist() == pytest.approx(compare_pair(fit).tolist())


def test_selection_bias_does_not_shrink_with_the_number_of_fits():
    x, responses, conditions = simulate_responses(0)
    fit = fit_responses(x, x + responses[:2].T, responses, conditions)
    assert compare_pair(fit, fit, fit).tolist() == pytest.approx(compare_pair(fit).tolist())


def test_effective_layer_count_ignores_duplicate_and_constant_layers():
    first, second = [1, 1, -1, -1], [1, -1, 1, -1]
    assert count_effective_layers(np.c_[first, first, np.ones(4)]) == pytest.approx(1)
    assert count_effective_layers(np.c_[first, second]) == pytest.approx(2)
    assert count_effective_layers(np.ones((4, 2))) == 1


@pytest.mark.parametrize(
    ("fit_count", "sign_selected", "layer_counts", "expected_factors"),
    [
        (1, True, [6, 1], [6, 1, 1]),
        (1, False, [6, 1], [3, 1, 1]),
        (3, True, [1, 1], [4, 4, 1]),
        (3, [True, False], [2, 1], [8, 1, 4]),
    ],
)
def test_selection_is_bonferroni_corrected(
    fit_count, sign_selected, layer_counts, expected_factors
):
    x, responses, conditions = simulate_responses(0)
    x[:, 1] += x[:, 0]
    arguments = [fit_responses(x, x, responses, conditions)] * fit_count, [[0], [1]], [False] * 2
    weights = np.array([[1, 0], [0, 1], [-1, 1]])
    uncorrected = CrossedEstimates(*arguments).test(weights, 0.05)["p"]
    actual = CrossedEstimates(*arguments, sign_selected, layer_counts).test(weights, 0.05)["p"]
    assert actual.tolist() == pytest.approx((uncorrected * expected_factors).clip(0, 1).tolist())
