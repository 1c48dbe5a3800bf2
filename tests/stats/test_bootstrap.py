import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brainlike.stats.bootstrap import Bootstrap, draw_bootstrap_indices
from brainlike.stats.correlation import compute_partial_correlation, zscore
from brainlike.stats.intervals import (
    compute_auc,
    compute_auc_from_error_rates,
    compute_percentile_interval,
)

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
scores = st.lists(st.integers(-3, 3), min_size=2, max_size=30).map(np.array)


@seeded
@given(st.integers(0, 1000), st.integers(20, 80), st.sampled_from([1e-3, 1, 1e3]))
def test_regressions_agree_with_least_squares_on_the_rows(seed, n, unit):
    rng = np.random.default_rng(seed)
    values = unit * (5 + rng.normal(size=(n, 4)) @ (np.eye(4) + 0.5))
    table = pd.DataFrame(values, columns=list("yxab"))
    bootstrap = Bootstrap(table, 1, seed)
    for draw, rows in enumerate([values, values[np.random.default_rng(seed).integers(n, size=n)]]):
        z = zscore(rows)
        slopes, residual, *_ = np.linalg.lstsq(z[:, 1:], z[:, 0])
        assert bootstrap.correlate("x", "y")[draw] == pytest.approx(np.corrcoef(rows.T)[0, 1])
        assert bootstrap.correlate("x", "y", ["a", "b"])[draw] == pytest.approx(
            compute_partial_correlation(rows[:, 1], rows[:, 0], rows[:, 2:])
        )
        assert bootstrap.compute_slope("y", "x", ["a", "b"])[draw] == pytest.approx(slopes[0])
        assert bootstrap.compute_r2("y", ["x", "a", "b"])[draw] == pytest.approx(
            1 - residual[0] / n
        )


def test_percentile_interval_matches_fisher_interval_on_normal_data():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    bootstrap = Bootstrap(pd.DataFrame({"x": x, "y": x + noise}), 1000, 0)
    _, *bounds = compute_percentile_interval(bootstrap.correlate("x", "y"))
    assert bounds == pytest.approx(stats.pearsonr(x, x + noise).confidence_interval(), abs=0.004)


def test_constant_or_fully_explained_column_gives_nan():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    bootstrap = Bootstrap(pd.DataFrame({"x": x, "y": y, "constant": 7.0, "twice": 2 * x}), 10, 0)
    assert np.isnan(compute_percentile_interval(bootstrap.correlate("constant", "y"))).all()
    assert np.isnan(bootstrap.correlate("twice", "y", ["x"])).all()
    assert bootstrap.correlate("x", "y", ["constant"]) == pytest.approx(
        bootstrap.correlate("x", "y")
    )


@seeded
@given(scores, scores)
def test_auc_is_fraction_of_concordant_pairs(words, pseudowords):
    area, low, high = compute_auc(words, pseudowords)
    assert area == pytest.approx((np.sign(words[:, None] - pseudowords).mean() + 1) / 2)
    assert 0 <= low <= area <= high <= 1


def test_auc_intervals_have_nominal_coverage():
    rng = np.random.default_rng(0)
    true_auc, rate = stats.norm.cdf(1 / np.sqrt(2)), stats.norm.cdf(-0.5)  # d' is 1
    from_scores = [compute_auc(rng.normal(1, 1, 150), rng.normal(size=90)) for _ in range(600)]
    from_errors = [
        compute_auc_from_error_rates(*rng.binomial(25, rate, (2, 100)) / 25) for _ in range(600)
    ]
    for intervals in (from_scores, from_errors):
        assert 0.92 < np.mean([low < true_auc < high for _, low, high in intervals]) < 0.98


def test_zero_error_rate_gives_nan_auc():
    assert np.isnan(compute_auc_from_error_rates(np.zeros(30), np.full(30, 0.1))).all()


def test_resampling_keeps_units_together_and_strata_at_their_size():
    units, strata = np.arange(20).repeat(2)[:, None], np.repeat([0, 1], [5, 15])
    counts = np.bincount(
        draw_bootstrap_indices(np.random.default_rng(0), 40, units, strata), None, 40
    )
    assert (counts[::2] == counts[1::2]).all() and counts.max() > 1
    assert (counts[:10].sum(), counts[10:].sum()) == (10, 30)
