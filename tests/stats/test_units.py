"""Blocks of nested and crossed units, and tests that lack the levels for a p-value."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brainlike.scoring.time_maps import ParticipantData, build_cluster_table, correlate_over_time
from brainlike.stats.correlation import correlate
from brainlike.stats.crossed import CrossedEstimates, fit_responses
from brainlike.stats.hypothesis_tests import run_t_test
from brainlike.stats.mixed_models import mixed_contrast
from brainlike.stats.units import assign_blocks, assign_fold_groups, compute_participant_df

CUES, TARGETS = np.divmod(np.arange(240), 20)
CROSSED = np.column_stack([TARGETS, CUES])
X, *RESPONSES = np.random.default_rng(0).normal(size=(7, 240))


def estimate_fit(predictor, responses, units):
    x = predictor[:, None]
    fit = fit_responses(x, x, np.array(responses), np.zeros(240), units)
    return CrossedEstimates([fit], [[0]], [False])


def test_a_shared_label_joins_two_blocks():
    units = pd.DataFrame({"item": list("abcade"), "sentence": [1, 1, 2, 2, 3, 3]})
    assert assign_blocks(units).tolist() == [0, 0, 0, 0, 1, 1]


def test_crossed_units_are_blocked_by_those_that_the_features_depend_on():
    assert assign_blocks(CROSSED, X[CUES]).tolist() == CUES.tolist()
    assert assign_blocks(CROSSED, X[TARGETS]).tolist() == TARGETS.tolist()
    assert not assign_blocks(CROSSED, X[CUES] + X[20 + TARGETS]).any()
    assert assign_fold_groups(CROSSED, X[CUES] + X[20 + TARGETS]).tolist() == CUES.tolist()


def test_group_error_matches_a_jackknife_over_groups():
    x, y = X[CUES], RESPONSES[0] + 2 * RESPONSES[1][CUES]
    z = np.arctanh([correlate(x[cue != CUES], y[cue != CUES]) for cue in range(12)])
    result = (
        estimate_fit(x, [y], np.column_stack([np.arange(240), CUES]))
        .test(np.ones((1, 1)), 0.05)
        .iloc[0]
    )
    margin = np.arctanh(result["high"]) - np.arctanh(result["value"])
    assert result["df"] == pytest.approx(10)
    assert margin / stats.t.isf(0.025, 10) == pytest.approx(np.sqrt(11 * z.var()), rel=0.05)


def test_a_fit_over_three_groups_has_no_p_value():
    estimates = estimate_fit(X, RESPONSES, np.column_stack([np.arange(240), CUES % 3]))
    assert estimates.test(np.ones((1, 1)), 0.05)[["low", "high", "p"]].isna().all(axis=None)
    assert "has 3 levels" in estimates.note


def test_a_cluster_test_over_one_block_has_no_p_value():
    ids = np.arange(240)
    layers = pd.DataFrame(X[CUES] + X[20 + TARGETS], pd.Index(ids, name="id"))
    participants = [ParticipantData(ids, values[:, None]) for values in RESPONSES]
    time_map = correlate_over_time(layers, participants, CROSSED)
    row = build_cluster_table(time_map, ["x"], np.zeros(1), 20, 0).iloc[0]
    assert np.isnan(row["p"]) and np.isfinite(row["r"])
    assert "got 1" in row["note"]


def test_three_items_against_many_have_no_p_value():
    participants, items = np.indices((6, 240)).reshape(2, -1)
    result = mixed_contrast(np.ravel(RESPONSES), items < 3, participants, items)
    assert np.isnan(result.p) and "4 items in each condition, got 3" in result.note
    assert np.isnan(run_t_test(X[:3], X[3:]).p)


def test_a_contrast_with_groups_is_in_the_units_of_the_amplitudes():
    participants, items = np.indices((6, 240)).reshape(2, -1)
    amplitude, is_second = 50 * np.ravel(RESPONSES), items % 2 == 1
    result = mixed_contrast(amplitude, is_second, participants, items, {"cue": CUES[items]})
    assert result.converged
    assert result.difference == pytest.approx(
        amplitude[is_second].mean() - amplitude[~is_second].mean()
    )


def test_participant_df_count_only_the_lists_that_have_weight():
    assert compute_participant_df(np.array(RESPONSES), X[:, None]) == pytest.approx([5])
    # Participants 0 to 2 have stimuli 0 and 1, and participants 3 to 5 have stimuli 2 and 3.
    deviations, weights = np.kron(np.eye(2), np.ones((3, 2))), np.c_[[1, 1, 1, 1], [1, -1, 0, 0]]
    assert compute_participant_df(deviations, weights) == pytest.approx([4, 2])
