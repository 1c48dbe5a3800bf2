import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brainlike.stats.correlation import (
    compute_correlation_p_value,
    compute_noise_ceiling,
    compute_partial_correlation,
    compute_pearson_r,
    correlate,
    residualize,
    zscore,
)

pytestmark = pytest.mark.filterwarnings("error")


def test_zscore_by_hand_with_a_constant_column():
    np.testing.assert_allclose(zscore([[1, 0.1], [3, 0.1]]), [[-1, np.nan], [1, np.nan]])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), n=st.integers(3, 40), unit=st.sampled_from([1e-13, 1, 1e9]))
def test_correlations_equal_scipy_in_any_unit(seed, n, unit):
    values = np.random.default_rng(seed).normal(size=(n, 5))
    r = correlate(values[:, :2] * unit, values[:, 2:])
    expected = stats.pearsonr(values[:, :2, None], values[:, None, 2:])
    np.testing.assert_allclose(r, expected.statistic, atol=1e-9)
    np.testing.assert_allclose(compute_correlation_p_value(r, n), expected.pvalue, atol=1e-6)


@pytest.mark.parametrize("x", [[0.1] * 3, [0, 0, 0], [1, np.nan, 2], [1], []])
def test_constant_or_missing_data_give_nan(x):
    assert np.isnan(correlate(x, np.arange(len(x))))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), k=st.integers(0, 3))
def test_partial_correlation_equals_the_inverse_covariance_formula(seed, k):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 2 + k)) + rng.normal(size=(30, 1))
    precision = np.linalg.inv(np.cov(values.T))
    expected = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert compute_partial_correlation(values[:, 0], values[:, 1], values[:, 2:]) == pytest.approx(
        expected
    )


def test_constant_and_repeated_covariates_change_nothing():
    x, y, z = np.random.default_rng(0).normal(size=(3, 20))
    padded = np.column_stack([z, 2 * z, np.ones(20)])
    assert compute_partial_correlation(x, y, padded) == pytest.approx(
        compute_partial_correlation(x, y, z)
    )


def test_constant_or_fully_explained_column_does_not_affect_others():
    x, y, z = np.random.default_rng(0).normal(size=(3, 20))
    r = compute_partial_correlation(x, np.column_stack([y, 3 * z + 1, np.zeros(20)]), z)
    np.testing.assert_allclose(r, [compute_partial_correlation(x, y, z), np.nan, np.nan])


def test_noise_ceiling_by_hand():
    # The averages 1, 3, 5 have variance 4; between participants it is 2, so noise is 2 / 2.
    assert compute_noise_ceiling(np.array([[0.0, 4, 4], [2, 2, 6]])) == pytest.approx(
        np.sqrt(3 / 4)
    )


@pytest.mark.parametrize("missing", [0, 0.5])
def test_noise_ceiling_equals_correlation_of_signal_with_grand_average(missing):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=20_000)
    responses = signal + rng.normal(0, 3, (12, len(signal)))
    responses[1:][rng.random((11, len(signal))) < missing] = np.nan
    expected = np.corrcoef(signal, np.nanmean(responses, axis=0))[0, 1]
    assert compute_noise_ceiling(responses) == pytest.approx(expected, abs=0.015)


def test_noise_ceiling_is_zero_without_signal_and_nan_for_one_participant():
    assert compute_noise_ceiling(np.array([[1.0, -1, 0], [-1, 1, 0]])) == 0
    assert np.isnan(compute_noise_ceiling(np.array([[1.0, 2, 3]])))


def test_pearson_r_pairs_columns_and_scores_constant_predictions_as_requested():
    y_true = np.array([[1, 1, 5, 1], [2, 2, 5, 2], [3, 3, 5, 3]])
    y_pred = np.array([[1, 7, 7, np.nan], [3, 7, 7, 1], [2, 7, 7, 2]])
    np.testing.assert_allclose(compute_pearson_r(y_true, y_pred), [0.5, np.nan, np.nan, np.nan])
    actual = compute_pearson_r(y_true, y_pred, constant_score=0)
    np.testing.assert_allclose(actual, [0.5, 0, np.nan, np.nan])


def test_residualize_by_hand():
    residuals = residualize(np.array([[0.0, 1], [3, 3], [0, 5]]), [0, 1, 2])
    assert residuals[:, 0] == pytest.approx([-1, 2, -1])
    assert not residuals[:, 1].any()


def test_noise_ceiling_is_unchanged_by_a_stimulus_without_responses():
    rng = np.random.default_rng(0)
    responses = rng.normal(size=(30, 4)) + rng.normal(size=(6, 30, 4))
    padded = np.pad(responses, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    np.testing.assert_allclose(compute_noise_ceiling(responses), compute_noise_ceiling(padded))
