"""`score_encoding` against himalaya and `score_rsa` against rsatoolbox, on simulated fMRI.

The peers compute no interval and no test, and himalaya computes no noise ceiling.
"""

from collections.abc import Iterator

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from himalaya.scoring import correlation_score
from performance.timing import Measurement, time_interleaved
from rsatoolbox.data import Dataset
from rsatoolbox.rdm import calc_rdm, compare
from rsatoolbox.util.inference_util import pool_rdm

from brainlike.scoring import score_encoding, score_rsa
from brainlike.scoring.encoding import PENALTIES
from brainlike.scoring.validation import validate_inputs

PARTICIPANT_COUNT, FEATURE_COUNT = 8, 2048
# Numbers of stimuli and voxels.
ENCODING_SIZES = (300, 2000), (1000, 2000), (1000, 20_000)
RSA_SIZES = (100, 500), (1000, 500)


def simulate_voxels(stimulus_count: int, voxel_count: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((stimulus_count, FEATURE_COUNT), np.float32)
    features *= np.arange(1, FEATURE_COUNT + 1, dtype=np.float32) ** -0.5
    weights = rng.standard_normal((50, voxel_count), np.float32)
    responses = rng.standard_normal((PARTICIPANT_COUNT, stimulus_count, voxel_count), np.float32)
    responses += features[:, :50] @ (weights * rng.uniform(0, 0.3, voxel_count).astype("f4"))
    return features, responses


def score_with_himalaya(features: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return each voxel's held-out r, with the folds and penalties of `score_encoding`."""
    folds = validate_inputs(features[:, :1], responses[..., :1], None, None, 0).folds
    average, scores = responses.mean(axis=0), []
    for test in np.unique(folds)[:, None] == folds:
        x = features - features[~test].mean(axis=0)
        penalties = np.square(x[~test]).sum(axis=1).mean() * np.array(PENALTIES)
        model = KernelRidgeCV(penalties, warn=False)
        model.fit(x[~test], average[~test] - average[~test].mean(axis=0))
        scores.append(correlation_score(average[test], model.predict(x[test])))
    return np.mean(scores, axis=0)


def score_with_rsatoolbox(features: np.ndarray, responses: np.ndarray) -> tuple[float, float]:
    """Return the mean Spearman correlation of the RDMs, and its noise ceiling."""
    model = calc_rdm(Dataset(features), "correlation")
    brains = calc_rdm([Dataset(x) for x in responses], "correlation")
    value, ceiling = (compare(x, brains, "spearman") for x in (model, pool_rdm(brains, "spearman")))
    return value.mean(), ceiling.mean()


def measure_encoding(stimulus_count: int, voxel_count: int) -> Measurement:
    data, r = simulate_voxels(stimulus_count, voxel_count), {}
    seconds, baseline = time_interleaved(
        lambda: r.update(actual=score_encoding(*data).per_target),
        lambda: r.update(expected=score_with_himalaya(*data)),
        repeats=3 if stimulus_count < 1000 else 0,
    )
    # himalaya selects penalties by 5-fold cross-validation, as leave-one-out is far slower there.
    assert np.corrcoef(r["actual"], r["expected"])[0, 1] > 0.995
    np.testing.assert_allclose(r["actual"].mean(), r["expected"].mean(), rtol=0.01)
    name = f"score_encoding, {stimulus_count:,} stimuli x {voxel_count:,} voxels (himalaya)"
    return Measurement(name, seconds, baseline, "s", baseline / seconds)


def measure_rsa(stimulus_count: int, voxel_count: int) -> Measurement:
    data, scores = simulate_voxels(stimulus_count, voxel_count), {}
    seconds, baseline = time_interleaved(
        lambda: scores.update(actual=score_rsa(*data)),
        lambda: scores.update(expected=score_with_rsatoolbox(*data)),
        repeats=3 if stimulus_count < 1000 else 1,
    )
    actual = scores["actual"].value, scores["actual"].noise_ceiling
    np.testing.assert_allclose(actual, scores["expected"], atol=1e-5)
    name = f"score_rsa, {stimulus_count:,} stimuli x {voxel_count:,} voxels (rsatoolbox)"
    return Measurement(name, seconds, baseline, "s", baseline / seconds)


def measure() -> Iterator[Measurement]:
    yield from (measure_encoding(*size) for size in ENCODING_SIZES)
    yield from (measure_rsa(*size) for size in RSA_SIZES)
