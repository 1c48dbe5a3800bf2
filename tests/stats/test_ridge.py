import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV

from brainlike.stats.ridge import (
    CrossValidatedRidge,
    EigenRidge,
    KernelRidge,
    PrimalRidge,
    factorize_kernel,
)
from brainlike.stats.ridge_variants import PrimalVariantRidge, TargetVariants, VariantRidge

PENALTIES = [0.3, 3, 30, 300]


def simulate_regression(seed, rows, features, targets):
    rng = np.random.default_rng(seed)
    x, x_test = rng.normal(2, 1, (rows, features)), rng.normal(2, 1, (5, features))
    noise = rng.normal(size=(rows, targets)) * np.geomspace(0.1, 30, targets)
    return x, x_test, 7 + x @ rng.normal(size=(features, targets)) + noise


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 99), st.integers(6, 30), st.integers(2, 60), st.sampled_from([2, 7, 1100]))
def test_agrees_with_scikit_learn(seed, rows, features, targets):
    x, x_test, y = simulate_regression(seed, rows, features, targets)
    expected = RidgeCV(PENALTIES, alpha_per_target=True, store_cv_results=True).fit(x, y)
    ridge = KernelRidge(x @ x.T, x_test @ x.T, PENALTIES)
    errors = ridge.compute_loo_errors(y)
    np.testing.assert_allclose(errors, expected.cv_results_.sum(axis=0).T, rtol=1e-6)
    np.testing.assert_allclose(ridge.predict(y), expected.predict(x_test), rtol=1e-6, atol=1e-6)


def test_single_precision_gives_the_same_predictions():
    x, x_test, y = simulate_regression(0, 40, 10, 30)
    double, single = (
        KernelRidge(x @ x.T, x_test @ x.T, PENALTIES, option) for option in (float, "f4")
    )
    assert single.predict(y) == pytest.approx(double.predict(y), abs=1e-3)


def simulate_variants():
    """Return features, test features, and the centered means with one participant left out."""
    rng = np.random.default_rng(0)
    x, x_test = rng.normal(size=(2, 300, 40)) * np.arange(1, 41) ** -0.7
    signal = (x @ rng.normal(size=(40, 200)) * rng.uniform(0, 0.3, 200)).T
    participants = signal[:, None] + rng.normal(size=(200, 15, 300))
    others = (participants.sum(axis=1, keepdims=True) - participants) / 14
    return x, x_test, TargetVariants(others - others.mean(axis=2, keepdims=True))


def test_variants_nearly_always_get_the_penalty_of_an_exact_search():
    x, x_test, variants = simulate_variants()
    kernels = x @ x.T, x_test @ x.T, [0.1, 1, 10, 100, 1000]
    exact = KernelRidge(*kernels).predict(variants.rows.T).T
    approximate = VariantRidge(*kernels).predict_variants(variants)
    assert np.isclose(approximate, exact).all(axis=1).mean() > 0.95


def test_primal_variants_equal_kernel_variants():
    x, x_test, variants = simulate_variants()
    expected = VariantRidge(x @ x.T, x_test @ x.T, PENALTIES).predict_variants(variants)
    actual = PrimalVariantRidge(x, x_test, PENALTIES).predict_variants(variants)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_factorization_recovers_low_rank_float32_kernels():
    x, x_test = np.random.default_rng(0).standard_normal((2, 200, 20), np.float32) / 20**0.5
    kernel, test_kernel = (x @ x.T).astype(float), (x_test @ x.T).astype(float)
    features, test_features = factorize_kernel(kernel, test_kernel, 20, min_penalty=0.1)
    np.testing.assert_allclose(features @ features.T, kernel, atol=1e-5)
    np.testing.assert_allclose(test_features @ features.T, test_kernel, atol=1e-5)
    assert factorize_kernel(kernel, test_kernel, 19, min_penalty=0.1) is None


def test_factorization_omits_no_feature_that_a_low_penalty_would_fit():
    x = np.random.default_rng(0).choice([-1, 1], (200, 2)) * [1, 1e-3]
    assert factorize_kernel(x @ x.T, x @ x.T, 20, min_penalty=1)[0].shape == (200, 1)
    assert factorize_kernel(x @ x.T, x @ x.T, 20, min_penalty=1e-3) is None


@pytest.mark.parametrize("feature_count", [10, 200])
def test_lower_bounds_never_exclude_the_best_penalty(feature_count):
    x, x_test, y = simulate_regression(0, 60, feature_count, 300)
    x[0], y[:3] = 10 * x[0], 5 * y[:3]  # unequal leverages and residuals
    ridge = EigenRidge(x @ x.T, x_test @ x.T, np.logspace(-1, 6, 8))
    errors, indices, _ = ridge.fit_predict((y - y.mean(axis=0)).T, target_count=300)
    np.testing.assert_array_equal(indices, ridge.compute_loo_errors(y).argmin(axis=0))
    np.testing.assert_allclose(errors, ridge.compute_loo_errors(y).min(axis=0))


@pytest.mark.parametrize("noise_sd", [0, 0.01, 1])
def test_float32_error_forms_select_nearly_optimal_penalties(noise_sd):
    rng, penalties = np.random.default_rng(0), np.logspace(-2, 4, 7)
    x, x_test = rng.normal(size=(2, 150, 300)) / np.arange(1, 301)
    y = x @ rng.normal(size=(300, 50)) + noise_sd * rng.normal(size=(150, 50))
    expected = RidgeCV(penalties, alpha_per_target=True).fit(x, y).predict(x_test)
    actual = KernelRidge(x @ x.T, x_test @ x.T, penalties, np.float32).predict(y)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_eigenbasis_solver_matches_dense_solver():
    rng = np.random.default_rng(1)
    x, x_test = rng.normal(size=(2, 40, 25))
    y = x @ rng.normal(size=(25, 30)) * rng.uniform(0, 1, 30) + rng.normal(size=(40, 30)) + 5
    eigen, dense = (
        option(x @ x.T, x_test @ x.T, PENALTIES) for option in (EigenRidge, KernelRidge)
    )
    np.testing.assert_allclose(eigen.predict(y), dense.predict(y))
    np.testing.assert_array_equal(eigen.penalty_counts, dense.penalty_counts)


def build_ridge(solver, x, x_test, **options):
    arrays = (x, x_test) if solver is PrimalRidge else (x @ x.T, x_test @ x.T)
    return solver(*arrays, PENALTIES, **options)


def test_primal_solver_agrees_with_scikit_learn_on_collinear_features():
    x, x_test, y = simulate_regression(0, 30, 4, 7)
    x, x_test = (np.hstack([values, values[:, :2]]) for values in (x, x_test))
    expected = RidgeCV(PENALTIES, alpha_per_target=True, store_cv_results=True).fit(x, y)
    ridge = build_ridge(PrimalRidge, x, x_test)
    np.testing.assert_allclose(ridge.compute_loo_errors(y), expected.cv_results_.sum(0).T)
    np.testing.assert_allclose(ridge.predict(y), expected.predict(x_test))


@pytest.mark.parametrize("groups", [None, np.arange(120) // 4])
@pytest.mark.parametrize(("solver", "feature_count"), [(EigenRidge, 200), (PrimalRidge, 20)])
def test_approximate_errors_select_nearly_optimal_penalties(solver, feature_count, groups):
    x, x_test, y = simulate_regression(0, 120, feature_count, 200)
    ridge, y = build_ridge(solver, x, x_test, groups=groups), y - y.mean(axis=0)
    errors, indices, _ = ridge.fit_predict(y.T, target_count=10**9)
    exact = ridge.compute_loo_errors(y)
    assert (exact[indices, np.arange(200)] / exact.min(axis=0)).mean() < 1.005
    assert (errors / exact.min(axis=0)).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("feature_count", [2, 8])
@pytest.mark.parametrize("solver", [EigenRidge, PrimalRidge])
def test_group_errors_equal_refitting_without_each_group(solver, feature_count):
    x, x_test, y = simulate_regression(0, 30, feature_count, 3)
    groups = np.random.default_rng(0).integers(9, size=30)
    expected = np.zeros((len(PENALTIES), 3))
    for row, penalty in zip(expected, PENALTIES, strict=True):
        for test in np.unique(groups)[:, None] == groups:
            y_pred = Ridge(penalty).fit(x[~test], y[~test]).predict(x[test])
            row += np.square(y[test] - y_pred).sum(axis=0)
    ridge = build_ridge(solver, x, x_test, groups=groups)
    np.testing.assert_allclose(ridge.compute_loo_errors(y), expected)


def test_cross_validated_ridge_does_not_train_on_excluded_rows():
    x, _, y = simulate_regression(0, 30, 4, 3)
    actual = CrossValidatedRidge(x, [(np.arange(5), np.arange(10))], 0.5).predict(y)[:5]
    np.testing.assert_allclose(actual, Ridge(0.5 * 20).fit(x[10:], y[10:]).predict(x[:5]))
