from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brainlike.stats.mixed_models import mixed_contrast

FIXTURE_DIRECTORY = Path(__file__).parent / "lmer"
CASES = pd.read_csv(FIXTURE_DIRECTORY / "cases.tsv", sep="\t")
EXPECTED = pd.read_csv(FIXTURE_DIRECTORY / "answers.tsv", sep="\t", index_col="case")


def fit_case(case, unit=1.0):
    rows = CASES[CASES["case"] == case]
    columns = rows["amplitude"] * unit, rows["second"] == 1, rows["participant"]
    return mixed_contrast(*(column.to_numpy() for column in columns))


@pytest.mark.parametrize("case", EXPECTED.index)
def test_agrees_with_lmertest(case):
    actual, expected = fit_case(case), EXPECTED.loc[case]
    assert actual.converged
    assert actual.difference == pytest.approx(expected["difference"], abs=1e-4)
    assert actual.t == pytest.approx(expected["t"], rel=2e-3)
    if expected["singular"]:  # Satterthwaite's df may then rise, and these are conservative
        assert actual.p > 0.9 * expected["p"]
    else:
        assert actual.p == pytest.approx(expected["p"], rel=0.1)


EXPECTED_CROSSED = pd.read_csv(
    FIXTURE_DIRECTORY / "crossed_answers.tsv", sep="\t", index_col="case"
)


@pytest.mark.parametrize("case", EXPECTED_CROSSED.index)
def test_agrees_with_lmertest_when_items_are_random_too(case):
    rows = pd.read_csv(FIXTURE_DIRECTORY / "crossed_cases.tsv", sep="\t").query("case == @case")
    columns = rows["amplitude"], rows["second"] == 1, rows["participant"], rows["item"]
    actual = mixed_contrast(*(column.to_numpy() for column in columns))
    expected = EXPECTED_CROSSED.loc[case, ["difference", "t", "df", "p"]].tolist()
    assert [actual.difference, actual.t, actual.df, actual.p] == pytest.approx(expected, rel=0.02)


def test_balanced_data_give_the_paired_t_test_of_participant_means():
    means = CASES[CASES["case"] == "balanced"].pivot_table("amplitude", "participant", "second")
    expected, actual = stats.ttest_rel(means[1], means[0]), fit_case("balanced")
    assert (actual.t, actual.df, actual.p) == pytest.approx(
        (expected.statistic, 7, expected.pvalue), rel=5e-3
    )


def test_t_is_scale_invariant():
    assert fit_case("unbalanced", 1e-12).t == pytest.approx(fit_case("unbalanced").t, rel=1e-3)


def simulate_null_p_values(count, n=5):
    rng = np.random.default_rng(0)
    participant, second = np.repeat(range(n), 20), np.tile([False, True], 10 * n)
    for _ in range(count):
        intercepts, slopes = rng.normal(size=(2, n))[:, participant]
        amplitude = intercepts + slopes * second + rng.normal(size=len(second))
        yield mixed_contrast(amplitude, second, participant).p


def test_false_positives_stay_near_five_percent():
    # With five participants a z test would give 12%.
    p = np.array(list(simulate_null_p_values(100)))
    assert 1 <= (p < 0.05).sum() <= 9
    assert stats.kstest(p, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "amplitude, participant",
    [(np.arange(12.0), np.repeat([0, 1], 6)), (np.ones(12), np.repeat([0, 1, 2], 4))],
    ids=["two participants", "constant"],
)
def test_data_that_cannot_be_tested_give_a_difference_but_no_p(amplitude, participant):
    actual = mixed_contrast(amplitude, np.tile([False, True], 6), participant)
    assert actual.difference == amplitude[1] - amplitude[0]
    assert np.isnan(actual.p) and not actual.converged


@pytest.mark.parametrize("dtype", [int, float, "uint8", object])
def test_numeric_condition_gives_the_same_result_as_boolean(dtype):
    rows = CASES[CASES["case"] == "unbalanced"]
    actual = mixed_contrast(rows["amplitude"], rows["second"].astype(dtype), rows["participant"])
    assert actual == fit_case("unbalanced")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("is_second", [1, 2] * 6),
        ("is_second", ["a", "b"] * 6),
        ("amplitude", [np.nan] + [1] * 11),
        ("participant", range(11)),
    ],
)
def test_invalid_argument_is_named(name, value):
    arguments = {"amplitude": range(12), "is_second": [0, 1] * 6, "participant": [0, 1, 2] * 4}
    with pytest.raises(ValueError, match=f"^{name} must"):
        mixed_contrast(**arguments | {name: value})
