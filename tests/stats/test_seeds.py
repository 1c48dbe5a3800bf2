import numpy as np
import pytest
from scipy import stats

from brainlike.core.verdicts import (
    Finding,
    Outcomes,
    build_claim_result,
    combine_all,
    is_above_threshold,
)
from brainlike.stats.seeds import (
    compute_contrast_interval,
    compute_max_sd_bounds,
    compute_variance_ratio_p_value,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("seeds", "met", "unmet", "verdict"),
    [
        ([True, True], 95, 5, "holds"),
        ([True, True], 94, 6, "inconclusive"),
        ([True, False], 100, 0, "inconclusive"),
        ([True, None], 100, 0, "inconclusive"),
        ([False], 5, 95, "fails"),
        ([False], 100, 0, "inconclusive"),
        ([False], 0, 0, "fails"),
        ([None], 0, 0, "inconclusive"),
    ],
)
def test_seeds_and_resamples_must_agree(seeds, met, unmet, verdict):
    assert (
        build_claim_result(
            "", "", "", Finding, Outcomes(seeds, [True] * met + [False] * unmet).consensus, ""
        ).verdict
        == verdict
    )


def test_an_interval_across_the_threshold_decides_nothing():
    assert [is_above_threshold(low, low + 1, 0) for low in (0.1, -0.5, -1)] == [True, None, False]
    assert [combine_all(True, other, True) for other in (True, None, False)] == [True, None, False]
    assert combine_all(None, False) is False


def test_f_test_has_nominal_error_rate_and_detects_larger_variance(rng):
    sweep, seeds = rng.normal(size=(3, 20_000)), rng.normal(size=(5, 20_000))
    assert (compute_variance_ratio_p_value(sweep, seeds) < 0.05).mean() == pytest.approx(
        0.05, abs=0.006
    )
    assert (compute_variance_ratio_p_value(sweep + np.c_[[-8, 0, 8]], seeds) < 0.05).mean() > 0.99
    # Variances of 4 and 1; with (2, 2) degrees of freedom, p is 1 / (1 + F).
    steps = np.array([[0.0], [1], [2]])
    assert compute_variance_ratio_p_value(2 * steps, steps) == pytest.approx([0.2])


def test_a_contrast_of_two_groups_is_students_interval(rng):
    first, second = rng.normal(1, 1, 5), rng.normal(0, 1, 3)
    result = compute_contrast_interval([first, second], [1, -1], 0.05)
    assert result[1:] == pytest.approx(stats.ttest_ind(first, second).confidence_interval())


@pytest.mark.parametrize(("sizes", "weights"), [((5, 1), [1, -1]), ((2,) * 4, [1, 1, -1, -1])])
def test_a_contrast_covers_zero_on_null_data(rng, sizes, weights):
    result = [
        compute_contrast_interval([rng.normal(size=n) for n in sizes], weights, 0.05)
        for _ in range(3000)
    ]
    assert np.mean([low < 0 < high for _, low, high in result]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("columns", [1, 40])
def test_bounds_on_largest_sd_have_nominal_error_rate(rng, columns):
    low, high = np.array(
        [compute_max_sd_bounds(rng.normal(size=(5, columns)), 0.05) for _ in range(2000)]
    ).T
    assert max((low > 1).mean(), (high < 1).mean()) < 0.065
