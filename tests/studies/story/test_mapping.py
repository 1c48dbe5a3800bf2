import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.glm.first_level import compute_regressor, make_first_level_design_matrix
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression, Ridge

from brainlike.stats.ridge import KernelRidge
from brainlike.studies.story import mapping as mapping_module
from brainlike.studies.story.alignment import (
    ScanTiming,
    compute_hrf_weights,
    compute_last_word_weights,
    filter_time_series,
)
from brainlike.studies.story.controls import (
    CONFIGURED_SCHEME,
    compute_inter_subject_correlation,
    score_uninformative_features,
)
from brainlike.studies.story.mapping import (
    CrossValidatedRidge,
    CrossValidationScheme,
    compute_null_shifts,
    make_folds,
)

TIMING = ScanTiming(2.0 * np.arange(360), np.zeros(360, int))


def simulate_drifting_noise(rng, columns):
    noise = rng.normal(size=(2, 360, columns))
    return 100 + lfilter([1], [1, -0.6], noise[0], axis=0) + 0.3 * noise[1].cumsum(axis=0)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([0, 0.1, 3]), st.integers(2, 5), st.booleans())
def test_ridge_matches_sklearn_and_kernel_ridge(seed, penalty, count, shuffle):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(1, size=(40, 4)), rng.normal(50, size=(40, 3))
    folds = make_folds(TIMING.times[:40], count, 4, seed if shuffle else None)
    actual = CrossValidatedRidge(x, folds, penalty).predict(y)
    for test, held_out in folds:
        xs, ys = np.delete(x, held_out, axis=0), np.delete(y, held_out, axis=0)
        model = Ridge(penalty * len(xs)) if penalty else LinearRegression()
        np.testing.assert_allclose(actual[test], model.fit(xs, ys).predict(x[test]))
        if penalty:
            kernel_ridge = KernelRidge(xs @ xs.T, x[test] @ xs.T, [penalty * len(xs)])
            np.testing.assert_allclose(actual[test], kernel_ridge.predict(ys))


def test_held_out_scans_do_not_leak_into_predictions(mapping):
    rng = np.random.default_rng(0)
    scheme, scans = CrossValidationScheme(TIMING, mapping, 0), simulate_drifting_noise(rng, 2)
    fit, (test, held_out) = scheme.fit(simulate_drifting_noise(rng, 5)), scheme.folds[3]
    assert held_out.tolist() == list(range(test[0] - 5, test[-1] + 6))
    changed = scans.copy()
    changed[test] = simulate_drifting_noise(rng, 2)[test]
    before, after = (fit.predict(scheme.filter_scans(values))[test] for values in (scans, changed))
    # Only the scale, which no score depends on, is shared.
    np.testing.assert_allclose(before / before.std(axis=0), after / after.std(axis=0))


def test_example_scan_avoids_single_scan_segments(mapping):
    scheme = CrossValidationScheme(ScanTiming(TIMING.times, np.arange(360) > 180), mapping, 0)
    cleaned = scheme.filter_scans(simulate_drifting_noise(np.random.default_rng(0), 3))
    assert not cleaned[180].any()
    assert cleaned[scheme.example_index].all()


def test_chunked_scores_match_numpy(mapping, monkeypatch):
    monkeypatch.setattr(mapping_module, "_CHUNK_SIZE", 720)
    rng = np.random.default_rng(0)
    scheme, scans = CrossValidationScheme(TIMING, mapping, 0), simulate_drifting_noise(rng, 5)
    fit, observed = scheme.fit(rng.normal(size=(360, 3))), scheme.filter_scans(scans)
    r, cosine = scheme.score([fit], scans[:, None])
    y_pred = fit.predict(observed)
    np.testing.assert_allclose(r[0, 0], np.corrcoef(y_pred.T, observed.T).diagonal(5))
    norms = np.linalg.norm(y_pred, axis=1) * np.linalg.norm(observed, axis=1)
    assert cosine.item() == pytest.approx(((y_pred * observed).sum(axis=1) / norms).mean())


def test_hrf_and_high_pass_match_nilearn():
    rng = np.random.default_rng(0)
    offsets = np.sort(rng.uniform(0, 700, 500))
    expected = compute_regressor([offsets, 0 * offsets, 0 * offsets + 1], "spm", TIMING.times)[0]
    assert (
        np.corrcoef(compute_hrf_weights(offsets, TIMING.times).sum(axis=1), expected.T)[0, 1]
        > 0.995
    )
    drifts = make_first_level_design_matrix(TIMING.times, high_pass=1 / 128).to_numpy()
    scans = simulate_drifting_noise(rng, 2)
    residuals = scans - drifts @ np.linalg.lstsq(drifts, scans)[0]
    np.testing.assert_allclose(
        filter_time_series(scans, TIMING, 128, True), residuals / residuals.std(axis=0), atol=1e-8
    )


def test_delay_selects_last_completed_word():
    weights = compute_last_word_weights(np.array([1, 2, 5.0]), np.array([4, 6, 8, 10.0]), delay=4)
    assert (weights @ np.array([10, 20, 30])).tolist() == [0, 20, 20, 30]


def test_random_walks_inflate_common_schemes_but_not_the_default(mapping):
    scans = simulate_drifting_noise(np.random.default_rng(0), 100)
    actual = score_uninformative_features(
        [scans], CrossValidationScheme(TIMING, mapping, 0), 0
    ).set_index("method")["value"]
    assert actual["random walks, shuffled folds"] > 0.6
    assert actual["random walks, contiguous, both sides high-passed by run"] > 0.08
    assert actual["a constant, uncentred"] > 0.99
    assert abs(actual[f"random walks, {CONFIGURED_SCHEME}"]) < 0.03


def test_null_controls_false_positives_and_detects_simulated_effect(mapping):
    rng = np.random.default_rng(0)
    scheme, shifts = CrossValidationScheme(TIMING, mapping, 0), compute_null_shifts(360, 39)
    scans, features = (
        simulate_drifting_noise(rng, 4),
        [simulate_drifting_noise(rng, 5) for _ in range(100)],
    )
    scans += 0.5 * features[0][:, :4]
    fits = list(map(scheme.fit, features))
    observed = scheme.score(fits, scans[:, None])[0].mean(axis=2)
    null = scheme.score(fits, scheme.rotate(scans, shifts))[0].mean(axis=2)
    is_significant = (null >= observed).sum(axis=1) <= 1  # p <= 0.05
    assert is_significant[0]
    assert is_significant[1:].mean() < 0.12


def test_inter_subject_correlation_excludes_constant_participants():
    signal = np.random.default_rng(0).normal(size=20)
    actual = compute_inter_subject_correlation(
        np.stack([signal, 5 + 3 * signal, 0 * signal], axis=1)[..., None]
    )
    np.testing.assert_allclose(actual[:, 0], [1, 1, np.nan])
