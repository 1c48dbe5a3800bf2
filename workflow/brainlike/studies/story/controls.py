"""Control analyses: scores of story-independent features, and inter-subject correlation."""

from typing import Any

import numpy as np
import pandas as pd

from brainlike.stats.correlation import compute_pearson_r, zscore
from brainlike.studies.story.alignment import filter_time_series
from brainlike.studies.story.mapping import CrossValidatedRidge, CrossValidationScheme, make_folds

CONFIGURED_SCHEME = "this run's scheme"
_WALK_COUNT, _REPEAT_COUNT, _HIGH_PASS_SECONDS = 50, 10, 128
# Common least-squares schemes: (shuffled folds, high-pass of scans, high-pass of features).
_COMMON_SCHEMES = {
    "shuffled folds": (True, None, None),
    "contiguous folds": (False, None, None),
    "contiguous, scans high-passed by run": (False, _HIGH_PASS_SECONDS, None),
    "contiguous, both sides high-passed by run": (False, _HIGH_PASS_SECONDS, _HIGH_PASS_SECONDS),
}


def score_uninformative_features(
    cohort: list[np.ndarray], scheme: CrossValidationScheme, seed: int
) -> pd.DataFrame:
    """Score random walks and a constant predictor, which carry no information on the story.

    Parameters
    ----------
    cohort : list of ndarray of shape (n_scans, n_targets)
        One array for each participant.
    scheme : CrossValidationScheme
        The configured scheme, which is compared with four common ones.
    seed : int

    Returns
    -------
    DataFrame
        Columns `method, metric, value`.
    """
    timing, values = scheme.timing, np.hstack(cohort)
    rng = np.random.default_rng(seed)
    walks = rng.normal(size=(_REPEAT_COUNT, len(values), _WALK_COUNT)).cumsum(axis=1)
    rows: list[tuple[Any, ...]] = []
    for name, (shuffle, scan_high_pass, feature_high_pass) in _COMMON_SCHEMES.items():
        folds = make_folds(timing.times, 10, 0, seed if shuffle else None)
        y_true = filter_time_series(values, timing, scan_high_pass, centre=True)
        features = (filter_time_series(walk, timing, feature_high_pass, True) for walk in walks)
        predictions = (CrossValidatedRidge(x, folds, 0).predict(y_true) for x in features)
        r = np.nanmean([compute_pearson_r(y_true, y_pred) for y_pred in predictions])
        rows.append((f"random walks, {name}", "r", r))
    r, _ = scheme.score([scheme.fit(walk) for walk in walks], values[:, None])
    rows.append((f"random walks, {CONFIGURED_SCHEME}", "r", r.mean()))
    cosine = np.nanmean([_compute_constant_cosine(scans.astype(float)) for scans in cohort])
    rows.append(("a constant, uncentred", "cosine", cosine))
    return pd.DataFrame(rows, columns=["method", "metric", "value"])


def _compute_constant_cosine(scans: np.ndarray) -> float:
    mean = scans.mean(axis=0)
    norms = np.linalg.norm(scans, axis=1) * np.linalg.norm(mean)
    return float((scans @ mean / np.where(norms > 0, norms, np.inf)).mean())


def compute_inter_subject_correlation(cohort: np.ndarray) -> np.ndarray:
    """Return each participant's correlation with the mean of the others, for each region.

    `cohort` has shape (n_scans, n_participants, n_regions). Constant and incomplete time courses
    are excluded and give NaN.
    """
    z_scores = zscore(cohort)
    sum_of_others = np.nansum(z_scores, axis=1, keepdims=True) - np.nan_to_num(z_scores)
    return compute_pearson_r(z_scores, sum_of_others)
