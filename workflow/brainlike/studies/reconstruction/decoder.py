"""The Bayesian decoder of images and movies.

A ridge encoding model predicts each voxel from the stimulus, with Gaussian residuals. Under a
uniform prior over a library, the most probable stimulus is the one whose predicted response is
nearest to the observed response after whitening.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.covariance import ledoit_wolf
from sklearn.model_selection import KFold

from brainlike.core.errors import InputError
from brainlike.stats.ridge import KernelRidge
from brainlike.studies.reconstruction.results import DecodingResult

_PENALTIES = np.logspace(-2, 3, 6)  # as multiples of the features' summed variance


@dataclass(frozen=True)
class BayesianDecoder:
    voxels: np.ndarray
    """Indices of the selected voxels, in descending order of prediction accuracy."""
    mean: np.ndarray
    whitening: np.ndarray
    feature_mean: np.ndarray
    weights: np.ndarray
    """Maps centred features to whitened responses, shape (n_features, n_selected_voxels)."""

    def predict_responses(self, features: np.ndarray) -> np.ndarray:
        """Return the expected whitened responses to `features` (n_stimuli, n_features)."""
        return (features - self.feature_mean) @ self.weights

    def whiten_responses(self, responses: np.ndarray) -> np.ndarray:
        """Select, centre and whiten the voxels of `responses` (n_trials, n_voxels)."""
        return (responses[:, self.voxels] - self.mean) @ self.whitening


def fit_decoder(
    features: np.ndarray, responses: np.ndarray, stimulus_ids: np.ndarray, voxel_count: int
) -> BayesianDecoder:
    """Fit the encoding model, select voxels and estimate their noise covariance.

    Voxel selection and the covariance use residuals that are cross-validated over stimuli.

    Parameters
    ----------
    features : ndarray, shape (n_stimuli, n_features)
        Stimulus features.
    responses : ndarray, shape (n_trials, n_voxels)
        Training responses.
    stimulus_indices : ndarray of int, shape (n_trials,)
        The row of `features` for each trial.
    voxel_count : int
        Maximum number of voxels to select.

    Returns
    -------
    BayesianDecoder
        The fitted decoder.
    """
    mean, sd = responses.mean(axis=0, dtype=float), responses.std(axis=0, dtype=float)
    (varying,) = np.nonzero(np.ptp(responses, axis=0))
    if len(varying) < 2:
        raise InputError("Fewer than two voxels vary in the training data.")
    standardized = ((responses[:, varying] - mean[varying]) / sd[varying]).astype(np.float32)
    # Average the repeats, so that leave-one-out holds out a stimulus rather than a trial.
    averaged = np.zeros((len(features), len(varying)), np.float32)
    np.add.at(averaged, stimulus_ids, standardized)
    averaged /= np.bincount(stimulus_ids)[:, None]

    feature_mean = features.mean(axis=0)
    centred = features - feature_mean
    kernel = centred @ centred.T
    penalties = _PENALTIES * (kernel.diagonal().mean() or 1)
    predicted = np.empty_like(averaged)
    for train, test in KFold(len(kernel) if len(kernel) <= 10 else 5).split(kernel):
        ridge = KernelRidge(kernel[np.ix_(train, train)], kernel[np.ix_(test, train)], penalties)
        predicted[test] = ridge.predict(averaged[train])
    residuals = standardized - predicted[stimulus_ids]
    selected = np.argsort(np.square(residuals).mean(axis=0), kind="stable")[:voxel_count]

    offset = averaged[:, selected].mean(axis=0)
    # With an identity test kernel, the predictions are the dual weights.
    ridge = KernelRidge(kernel, np.eye(len(kernel)), penalties)
    dual = ridge.predict(averaged[:, selected] - offset)
    noise = ledoit_wolf(residuals[:, selected].astype(float), assume_centered=True)[0]
    noise += 1e-6 * np.eye(len(selected))  # duplicate voxels would make it singular
    whitening = solve_triangular(cholesky(noise), np.eye(len(selected)))
    voxel_indices = varying[selected]
    return BayesianDecoder(
        voxel_indices,
        mean[voxel_indices] + offset * sd[voxel_indices],
        whitening / sd[voxel_indices, None],
        feature_mean,
        centred.T @ (dual @ whitening).astype(centred.dtype),
    )


def compute_log_likelihoods(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return log likelihoods (n_trials, n_stimuli), up to an additive constant per trial."""
    return observed.astype(expected.dtype) @ expected.T - 0.5 * np.vecdot(expected, expected)


def find_top_matches(observed: np.ndarray, library: Iterable[np.ndarray], top: int) -> np.ndarray:
    """Find the most likely library entries for each trial, one chunk at a time.

    Parameters
    ----------
    observed : ndarray, shape (n_trials, n_voxels)
        Whitened responses.
    library : iterable of ndarray, shape (n_entries, n_voxels)
        Chunks of expected whitened responses.
    top : int
        Number of matches per trial.

    Returns
    -------
    ndarray of int, shape (n_trials, top)
        Library indices, in descending order of likelihood.
    """
    scores, indices = np.empty((len(observed), 0), np.float32), np.empty((len(observed), 0), int)
    start = 0
    for expected in library:
        chunk_scores = compute_log_likelihoods(observed, expected)
        scores = np.hstack([scores, chunk_scores])
        chunk_indices = np.broadcast_to(start + np.arange(len(expected)), chunk_scores.shape)
        indices = np.hstack([indices, chunk_indices])
        start += len(expected)
        if scores.shape[1] > top:
            columns = np.argpartition(scores, -top, axis=1)[:, -top:]
            scores, indices = (np.take_along_axis(a, columns, axis=1) for a in (scores, indices))
    if start < top:
        raise InputError(f"The library has {start} entries, fewer than top ({top}).")
    return np.take_along_axis(indices, np.lexsort((indices, -scores), axis=1), axis=1)


def compute_identification_accuracy(
    likelihoods: np.ndarray, target_indices: np.ndarray, distractor_mask: np.ndarray
) -> np.ndarray:
    """Return the pairwise identification accuracy of each trial. A tie counts as 0.5.

    `likelihoods` and `distractor_mask` have shape (n_trials, n_stimuli).
    """
    target_likelihoods = likelihoods[np.arange(len(target_indices)), target_indices][:, None]
    wins = (target_likelihoods > likelihoods) + 0.5 * (target_likelihoods == likelihoods)
    return (wins * distractor_mask).sum(axis=1) / distractor_mask.sum(axis=1)


def evaluate_decoder_claims(
    result: DecodingResult,
    pairwise_accuracy: np.ndarray,
    best_r: np.ndarray,
    top_mean_r: np.ndarray,
    baseline_r: np.ndarray,
    mismatched_r: np.ndarray,
) -> None:
    """Add the three decoder claims to `result`. Each array has one value per held-out unit.

    Averaging any images raises their correlation with any other image. The mean of the top matches
    must therefore also exceed `mismatched_r`, its correlation with other stimuli. `baseline_r` is
    the correlation of the mean training stimulus.
    """
    specificity = {"gain in r over the reconstructions of other stimuli": top_mean_r - mismatched_r}
    result.add_claim(
        "An encoding model identifies a stimulus that it has not been fitted on.",
        {"accuracy of 1 in 2, above chance": pairwise_accuracy - 0.5},
    )
    result.add_claim(
        "The mean of the top matches is closer to the stimulus than the best match.",
        {"gain in r": top_mean_r - best_r} | specificity,
    )
    result.add_claim(
        "The mean of the top matches shows what was seen.",
        {"gain in r over the mean training stimulus, which needs no brain": top_mean_r - baseline_r}
        | specificity,
    )
