"""The regression against lmerTest, least squares and hand-worked cases."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brainlike.stats.regression import fit_regression, lag_within_groups

FIXTURE_DIRECTORY = Path(__file__).parent / "lmer"
STIMULI = pd.read_csv(FIXTURE_DIRECTORY / "regression_cases.tsv", sep="\t")
EXPECTED = pd.read_csv(FIXTURE_DIRECTORY / "regression_answers.tsv", sep="\t", index_col="case")
PREDICTORS, TRIALS = STIMULI[["x1", "x2"]], STIMULI.filter(like="y").to_numpy().T
IS_MISSING = np.outer(np.arange(2, 14), STIMULI["item"]) % 7 == 3
CASES = {
    "nested_means": (TRIALS.mean(axis=0), ["sentence"]),
    "crossed_means": (TRIALS.mean(axis=0), ["sentence", "target"]),
    "trials": (TRIALS, ["item", "sentence", "target"]),
    "missing_trials": (np.where(IS_MISSING, np.nan, TRIALS), ["item", "sentence", "target"]),
}


def fit_case(case):
    responses, groups = CASES[case]
    return fit_regression(PREDICTORS, responses, STIMULI[groups])


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_lmertest(case):
    actual, expected = fit_case(case), EXPECTED.loc[case].reset_index()
    tolerance = 0.01 if case == "missing_trials" else 3e-4
    assert actual["coefficient"].tolist() == pytest.approx(
        expected["coefficient"].tolist(), abs=tolerance
    )
    # The cluster-robust variance replaces the model's only where it is larger.
    ratios = actual["standard_error"] / expected["standard_error"]
    assert ratios.between(0.98, 1.3 if case == "nested_means" else 1.02).all()
    assert (actual["p"] < 0.05).tolist() == (expected["p"] < 0.05).tolist()


def test_item_means_without_groups_give_least_squares_slopes():
    y = TRIALS.mean(axis=0)
    expected = np.linalg.lstsq(np.column_stack([PREDICTORS, np.ones(120)]), y)[0][:2]
    actual = fit_regression(PREDICTORS, y)
    assert actual["slope"].tolist() == pytest.approx(expected)
    assert actual["note"].str.contains("stimuli only").all()


def test_unequal_conditions_get_welchs_standard_error():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=80), rng.normal(0, 4, 8)
    y, is_second = np.concatenate([first, second]), np.arange(88) >= 80
    actual = fit_regression(pd.DataFrame(is_second), y).iloc[0]
    expected = np.sqrt(first.var(ddof=1) / 80 + second.var(ddof=1) / 8)
    assert actual["standard_error"] * y.std() / is_second.std() == pytest.approx(expected)
    assert 7 < actual["df"] < 10


def test_a_small_condition_limits_the_df_when_the_variances_are_equal():
    first, second = np.tile([-1, 1], 40), np.tile([-1, 1], 4)
    y, is_second = np.concatenate([first, second]), np.arange(88) >= 80
    actual = fit_regression(pd.DataFrame(is_second), y).iloc[0]
    expected = stats.ttest_ind(second, first, equal_var=False)
    assert actual["df"] == pytest.approx(expected.df, abs=0.5)


def test_collinear_and_constant_terms_get_a_note_and_leave_the_others():
    terms = PREDICTORS.assign(copy=2 * PREDICTORS["x2"] + 1, constant=3)
    actual, expected = fit_regression(terms, TRIALS), fit_regression(PREDICTORS, TRIALS)
    assert actual["p"][0] == pytest.approx(expected["p"][0])
    assert actual["coefficient"][1:].isna().all()
    assert actual["note"][1:].str.contains("collinear").all()


def test_too_few_groups_give_a_coefficient_but_no_p_value():
    actual = fit_regression(PREDICTORS, TRIALS, STIMULI["sentence"] > 15)
    assert actual["coefficient"].notna().all()
    assert actual[["low", "high", "p"]].isna().all(axis=None)
    assert actual["note"].str.contains("has 2 levels").all()


def test_stimuli_with_a_missing_term_are_excluded():
    terms = PREDICTORS.copy()
    terms.loc[:19, "x1"] = np.nan
    actual = fit_regression(terms, TRIALS, STIMULI["sentence"])
    expected = fit_regression(PREDICTORS[20:], TRIALS[:, 20:], STIMULI["sentence"][20:])
    pd.testing.assert_frame_equal(actual, expected)
    assert (actual["n"] == 100).all()


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.permutations(range(120)), st.sampled_from([1e-12, -1, 1e6]))
def test_order_and_units_change_only_the_sign(order, unit):
    rows = STIMULI.iloc[order]
    actual = fit_regression(
        1e3 * rows[["x1", "x2"]], unit * TRIALS[::-1, order], rows[CASES["trials"][1]].astype(str)
    )
    expected = fit_case("trials")
    assert actual["p"].tolist() == pytest.approx(expected["p"].tolist(), rel=1e-3)
    assert (np.sign(unit) * actual["coefficient"]).tolist() == pytest.approx(
        expected["coefficient"].tolist(), rel=1e-3
    )


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match=r"120 stimuli, but responses has shape \(120, 12\)"):
        fit_regression(PREDICTORS, TRIALS.T)


def test_lags_follow_positions_and_cross_neither_groups_nor_gaps():
    values = pd.DataFrame({"x": [12, 21, 11, 22, 14]})
    actual = lag_within_groups(values, list("ababa"), [2, 1, 1, 2, 4], 1)
    np.testing.assert_array_equal(actual["x"], [11, np.nan, np.nan, 21, np.nan])
