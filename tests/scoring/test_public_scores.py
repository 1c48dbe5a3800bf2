"""`score_encoding` and `score_rsa` against independent implementations, and their validation."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from himalaya.kernel_ridge import KernelRidgeCV
from hypothesis import given, settings
from hypothesis import strategies as st
from rsatoolbox.data import Dataset
from rsatoolbox.rdm import calc_rdm, compare
from rsatoolbox.util.inference_util import pool_rdm
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.linear_model import LinearRegression, RidgeCV

from brainlike.scoring import Score, score_encoding, score_rsa
from brainlike.scoring.encoding import PENALTIES
from brainlike.scoring.validation import validate_inputs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_metrics = pytest.mark.parametrize("score_function", [score_encoding, score_rsa])
seeded = settings(max_examples=10, deadline=None, derandomize=True, database=None)


def simulate(seed=0, stimulus_count=60, feature_count=6, target_count=5, noise_sd=3):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(stimulus_count, feature_count))
    signal = features @ rng.normal(size=(feature_count, target_count))
    return features, signal + noise_sd * rng.normal(size=(6, *signal.shape))


def cross_validate(features, responses, predict, covariates=None):
    """Return the held-out r of `predict(x_train, y_train, x_test, penalties)` for each target."""
    folds, r = validate_inputs(features, responses, None, None, 0).folds, 0
    for test in np.unique(folds)[:, None] == folds:
        x, y = features - features[~test].mean(axis=0), responses.mean(axis=0)
        if covariates is not None:
            x, y = (
                v - LinearRegression().fit(covariates[~test], v[~test]).predict(covariates)
                for v in (x, y)
            )
        penalties = np.square(x[~test]).sum(axis=1).mean() * np.array(PENALTIES)
        y_pred = predict(x[~test], y[~test], x[test], penalties)
        r += test.mean() * stats.pearsonr(y_pred, y[test]).statistic
    return r


@pytest.mark.parametrize(("feature_count", "target_count"), [(6, 5), (90, 150)])
def test_encoding_matches_himalaya(feature_count, target_count):
    def predict(x, y, x_test, penalties):
        model = KernelRidgeCV(penalties, cv=len(x), fit_intercept=True, warn=False)
        return model.fit(x, y).predict(x_test)

    features, responses = simulate(0, 42, feature_count, target_count)
    score, expected = (
        score_encoding(features, responses),
        cross_validate(features, responses, predict),
    )
    np.testing.assert_allclose(score.per_target, expected, atol=1e-3)
    assert score.value == pytest.approx(expected.mean(), abs=1e-4)


def test_encoding_with_covariates_matches_scikit_learn():
    def predict(x, y, x_test, penalties):
        return RidgeCV(penalties, alpha_per_target=True).fit(x, y).predict(x_test)

    features, responses = simulate()
    covariates = features[:, :2] + np.random.default_rng(1).normal(size=(60, 2))
    expected = cross_validate(features, responses, predict, covariates)
    actual = score_encoding(features, responses, covariates).per_target
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_encoding_by_hand():
    # One feature predicts any linear function of itself, and a constant target has no score.
    x = np.arange(20.0)
    responses = np.tile(np.column_stack([2 * x, 5 - x, 0 * x + 0.1, x * np.nan]), (3, 1, 1))
    score = score_encoding(x, responses)
    np.testing.assert_allclose(score.per_target, [1, 1, np.nan, np.nan], atol=1e-6)
    assert (score.value, score.noise_ceiling) == pytest.approx((1, 1))


def test_features_that_equal_the_covariates_score_zero():
    features, responses = simulate()
    score = score_encoding(features, responses, covariates=features)
    assert score.value == 0 and score.p_value > 0.05


def test_groups_prevent_leakage_between_repeated_stimuli():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(4)
    features = rng.normal(size=(40, 100))[groups]
    responses = rng.normal(size=(40, 8))[groups] + rng.normal(size=(5, 160, 8))
    assert score_encoding(features, responses).value > 0.7
    assert score_encoding(features, responses, groups=groups.astype(str)).value < 0.15


def test_encoding_of_true_features_reaches_the_noise_ceiling():
    score = score_encoding(*simulate(stimulus_count=400, target_count=20, noise_sd=6))
    assert 0.5 < score.noise_ceiling < 0.8
    assert score.value == pytest.approx(score.noise_ceiling, abs=0.03)


@pytest.mark.parametrize("distance", ["correlation", "euclidean"])
@pytest.mark.parametrize(("method", "name"), [("spearman", "spearman"), ("pearson", "corr")])
def test_rsa_matches_rsatoolbox(distance, method, name):
    features, responses = simulate()
    model, brains = (
        calc_rdm([Dataset(x, obs_descriptors={"id": range(60)}) for x in data], distance, "id")
        for data in ([features], responses)
    )
    for rdms in (model, brains) if distance == "euclidean" else ():
        rdms.dissimilarities **= 0.5  # rsatoolbox squares Euclidean distances
    score = score_rsa(features, responses, distance=distance, method=method)
    assert score.value == pytest.approx(compare(model, brains, name).mean())
    ceiling = compare(pool_rdm(brains, name), brains, name).mean()
    assert score.noise_ceiling == pytest.approx(ceiling, abs=1e-4)


def test_rsa_by_hand():
    # Two categories of 5 on each side, with two stimuli exchanged. Of 45 pairs, 25 differ on each
    # side and 17 on both, so r = (45 * 17 - 25 * 25) / (25 * 20).
    responses = np.array([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])[None, :, None]
    score = score_rsa(np.repeat([0, 1], 5), responses, distance="euclidean")
    assert score.value == pytest.approx(0.28)


def test_rsa_omits_missing_stimuli_and_targets_of_each_participant():
    features, responses = simulate()
    expected = []
    for index, values in enumerate(responses):
        rows = np.arange(60) % 7 != index
        rdms = (pdist(x, "cosine") for x in (features[rows], values[rows, 1:]))
        expected.append(stats.spearmanr(*rdms).statistic)
        values[~rows] = values[:, 0] = np.nan
    assert score_rsa(features, responses, distance="cosine").value == pytest.approx(
        np.mean(expected)
    )


@both_metrics
def test_true_layer_is_selected_and_significant(score_function):
    features, responses = simulate(target_count=20)
    layers = {"noise": simulate(1)[0], "constant": np.ones((60, 3)), "true": features}
    score = score_function(layers, responses)
    assert score.selected_layer == "true" and score.p_value < 0.01
    assert score.value == pytest.approx(score_function(features, responses).value)
    assert 0 < score.interval[0] < score.value < score.interval[1] <= 1


@both_metrics
def test_layer_selection_does_not_inflate_the_score(score_function):
    layers = {str(seed): simulate(seed, 40)[0] for seed in range(12)}
    values = [score_function(layers, simulate(s, 40)[1]).value for s in range(100, 115)]
    maxima = [
        max(score_function(x, simulate(seed, 40)[1]).value for x in layers.values())
        for seed in range(100, 103)
    ]
    assert abs(np.mean(values)) < np.mean(maxima) / 3


@both_metrics
@seeded
@given(st.integers(0, 99), st.sampled_from([1e-13, 1e9]), st.sampled_from(["f4", "f8"]))
def test_score_is_invariant_to_units_and_to_participant_order(score_function, seed, unit, dtype):
    features, responses = simulate(seed)
    responses[np.random.default_rng(seed).random(responses.shape) < 0.1] = np.nan
    original, expected = responses.copy(), score_function(features, responses)
    actual = score_function(*((unit * x).astype(dtype) for x in (features, responses[::-1])))
    assert (actual.value, *actual.interval) == pytest.approx(
        (expected.value, *expected.interval), abs=1e-4
    )
    assert (expected.p_value < 0.025) == (expected.interval[0] > 0)
    np.testing.assert_array_equal(responses, original)


@both_metrics
def test_missing_participant_and_stimuli_equal_their_removal(score_function):
    features, responses = simulate()
    expected = score_function(features[3:], responses[1:, 3:])
    responses[0] = responses[:, :3] = np.nan
    actual = score_function(pd.DataFrame(features), np.ma.masked_invalid(responses))
    assert (actual.value, actual.p_value) == pytest.approx((expected.value, expected.p_value))


@both_metrics
def test_too_few_groups_give_a_value_and_the_reason_for_no_test(score_function):
    score = score_function(*simulate(), groups=np.arange(60) % 4)
    assert score.value > 0 and score.p_value is None and "10 groups, got 4" in score.note
    assert np.isnan(score.interval).all()


FEATURES, RESPONSES = simulate()


@both_metrics
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("features", FEATURES.T),
        ("features", np.where(FEATURES > 2, np.nan, FEATURES)),
        ("features", {"fc": FEATURES[1:]}),
        ("features", {}),
        ("features", np.ones((60, 3))),
        ("features", ["word"] * 60),
        ("responses", RESPONSES[0]),
        ("responses", RESPONSES.mT),
        ("responses", RESPONSES * np.inf),
        ("responses", RESPONSES * np.nan),
        ("responses", RESPONSES * 0),
        ("groups", [0, 1]),
        ("groups", [0] * 60),
        ("groups", [None, *range(59)]),
        ("random_state", "0"),
    ],
)
def test_invalid_argument_is_named(score_function, name, value):
    with pytest.raises(ValueError, match=name):
        score_function(**{"features": FEATURES, "responses": RESPONSES, name: value})


def test_invalid_metric_specific_argument_is_named():
    for covariates in (FEATURES.T, FEATURES * np.nan):
        with pytest.raises(ValueError, match=r"^covariates"):
            score_encoding(FEATURES, RESPONSES, covariates)
    with pytest.raises(ValueError, match=r"^method .*'spearman'.*got 'kendall'"):
        score_rsa(FEATURES, RESPONSES, method="kendall")
    with pytest.raises(ValueError, match=r"^features .*3 columns"):
        score_rsa(FEATURES[:, 0], RESPONSES)


def test_score_from_samples_has_a_percentile_interval():
    score = Score.from_samples(np.array([7.0, *range(101)]), noise_ceiling=9)
    assert (float(score), score.interval, score.noise_ceiling) == (7, (2.5, 97.5), 9)


def test_scoring_imports_no_heavy_library():
    code = (
        "from brainlike.scoring import *; import sys; assert not {'torch', 'mne'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_approximations_for_many_targets_stay_close_to_the_exact_score(monkeypatch):
    features, responses = simulate(stimulus_count=100, feature_count=70, target_count=400)
    expected = score_encoding(features, responses)
    monkeypatch.setattr("brainlike.stats.ridge._MAX_EXACT_COST", 0)
    monkeypatch.setattr("brainlike.scoring.responses._MAX_TESTED_VALUES", 0)
    actual = score_encoding(features, responses)
    assert actual.value != expected.value
    assert actual.value == pytest.approx(expected.value, abs=0.002)
    assert actual.interval == pytest.approx(expected.interval, abs=0.03)


def test_encoding_reports_each_layer_and_each_ceiling():
    features, responses = simulate()
    layers = {"noise": simulate(1)[0], "true": features}
    score = score_encoding(layers, responses)
    expected = {name: score_encoding(x, responses).value for name, x in layers.items()}
    assert score.per_layer == pytest.approx(expected)
    noise = responses.var(axis=0, ddof=1).mean(axis=0) / len(responses)
    ceilings = np.sqrt(1 - noise / responses.mean(axis=0).var(axis=0, ddof=1))
    np.testing.assert_allclose(score.per_target_ceiling, ceilings, atol=0.005)


@both_metrics
def test_crossed_factors_on_which_features_depend_are_held_out(score_function):
    units, (features, responses) = np.column_stack(np.divmod(np.arange(144), 12)), simulate(0, 144)
    by_cue = features[units[:, 0]]
    expected = score_function(by_cue, responses, groups=units[:, 0])
    assert score_function(by_cue, responses, groups=units).p_value == expected.p_value
    score = score_function(by_cue + features[20 + units[:, 1]], responses, groups=units)
    assert score.p_value is None and "10 groups, got 1" in score.note
