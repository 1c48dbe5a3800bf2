"""Identify and reconstruct held-out still images from fMRI responses."""

import logging
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold

from brainlike.stats.correlation import zscore
from brainlike.studies.reconstruction.decoder import (
    BayesianDecoder,
    compute_identification_accuracy,
    compute_log_likelihoods,
    evaluate_decoder_claims,
    find_top_matches,
    fit_decoder,
)
from brainlike.studies.reconstruction.recordings import read_library, read_trials
from brainlike.studies.reconstruction.results import DecodeStep, DecodingResult, correlate_flattened
from brainlike.studies.reconstruction.settings import DecodingContext, ImageDecodingConfig

log = logging.getLogger(__name__)
_CHUNK_SIZE = 4096


def decode_images(
    images: np.ndarray,
    responses: np.ndarray,
    library: np.ndarray,
    part: ImageDecodingConfig,
    context: DecodingContext,
) -> DecodingResult:
    """Cross-validate image identification and reconstruction over distinct images.

    Parameters
    ----------
    images : ndarray, shape (n_trials, height, width)
        The stimulus of each trial. Equal images are repeats.
    responses : ndarray, shape (n_trials, n_voxels)
        The response of each trial.
    library : ndarray, shape (n_entries, height, width)
        Candidate images. Duplicates of held-out images are excluded in each fold.
    part : ImageDecodingConfig
        Settings of the analysis.
    context : DecodingContext
        Data provenance and seed.

    Returns
    -------
    DecodingResult
        Scores, claims and figure arrays.
    """
    result, top = DecodingResult("images", context), part.top
    pixels = images.reshape(len(images), -1)
    # Sort the trials, so that even rounding errors are independent of their order.
    order = np.lexsort((*responses.T[:8], np.unique(pixels, axis=0, return_inverse=True)[1]))
    pixels, responses = pixels[order], responses[order].astype(float)
    unique_images, first_trials, stimulus_ids = np.unique(
        pixels, axis=0, return_index=True, return_inverse=True
    )
    splitter = KFold(min(part.folds, len(unique_images)), shuffle=True, random_state=context.seed)
    folds = [held_out for _, held_out in splitter.split(unique_images)]
    duplicate_indices = _find_duplicates(library, unique_images)
    penalty = part.ridge_penalty or responses.var(axis=0).sum()

    def fit_without(held_out: np.ndarray) -> tuple[BayesianDecoder, np.ndarray]:
        test = np.isin(stimulus_ids, held_out)
        rows, train_ids = np.unique(stimulus_ids[~test], return_inverse=True)
        return fit_decoder(unique_images[rows], responses[~test], train_ids, part.voxels), test

    top_mean = f"mean of top {top}"
    methods = ("best match", top_mean, "direct ridge", "mean training image")
    estimates = {method: np.empty_like(pixels) for method in methods}
    identified = np.empty(len(pixels))
    for index, held_out in enumerate(folds, start=1):
        log.info("Fold %d of %d", index, len(folds))
        decoder, test = fit_without(held_out)
        observed = decoder.whiten_responses(responses[test])
        scores = compute_log_likelihoods(observed, decoder.predict_responses(unique_images))
        identified[test] = scores.argmax(axis=1) == stimulus_ids[test]
        (allowed,) = np.nonzero(~np.isin(duplicate_indices, held_out))
        expected = map(decoder.predict_responses, _iter_chunks(library, allowed))
        matches = library[allowed[find_top_matches(observed, expected, top)]]
        matches = matches.reshape(test.sum(), top, -1)
        ridge = Ridge(penalty).fit(responses[~test], pixels[~test])
        estimates["best match"][test] = matches[:, 0]
        estimates[top_mean][test] = matches.mean(axis=1)
        estimates["direct ridge"][test] = ridge.predict(responses[test])
        estimates["mean training image"][test] = pixels[~test].mean(axis=0)

    # The model is biased towards its training images, so distractors are held out too.
    test_sets = folds if min(map(len, folds)) > 1 else combinations(range(len(unique_images)), 2)
    accuracy_sums, counts = np.zeros((2, len(pixels)))
    for held_out in map(np.array, test_sets):
        decoder, test = fit_without(held_out)
        candidates = decoder.predict_responses(unique_images[held_out])
        scores = compute_log_likelihoods(decoder.whiten_responses(responses[test]), candidates)
        ids = stimulus_ids[test]
        targets, distractors = np.searchsorted(held_out, ids), held_out != ids[:, None]
        accuracy_sums[test] += compute_identification_accuracy(scores, targets, distractors)
        counts[test] += 1

    def average_by_image(trial_scores: Any) -> np.ndarray:
        return np.bincount(stimulus_ids, trial_scores) / np.bincount(stimulus_ids)

    leave_one_out = RidgeCV([penalty], scoring="neg_mean_squared_error", store_cv_results=True)
    leave_one_out.fit(responses, pixels)
    leaky_estimates, r = {"direct ridge, trial held out": leave_one_out.cv_results_[..., 0]}, {}
    for method, y_pred in (estimates | leaky_estimates).items():
        r[method] = average_by_image(list(map(correlate_flattened, pixels, y_pred, strict=True)))
        result.add_score(method, "r", r[method])
    pairwise_accuracy = average_by_image(accuracy_sums / counts)
    result.add_score("identification of 1 in 2", "accuracy", pairwise_accuracy)
    accuracy = average_by_image(identified)
    result.add_score(f"identification of 1 in {len(unique_images)}", "accuracy", accuracy)
    mismatched = _correlate_with_other_images(pixels, estimates[top_mean], stimulus_ids)
    baselines = r["mean training image"], average_by_image(mismatched)
    evaluate_decoder_claims(result, pairwise_accuracy, r["best match"], r[top_mean], *baselines)

    result.methods.append(
        f"Images ({context.dataset}): {len(pixels):,} trials of {len(unique_images):,} images, "
        f"held out in {len(folds)} folds from the fit, the choice of voxels and the library of "
        f"{len(library):,} {'images' if part.library else 'random shapes'}. The decoder uses "
        f"{len(decoder.voxels):,} of {responses.shape[1]:,} voxels. For 1 in 2 both images are "
        f"held out; for 1 in {len(unique_images):,} rivals may have been fitted. Direct ridge has "
        f"the penalty {penalty:.4g}; with only a trial held out it has seen any repeats of the "
        "image. Intervals are over images."
    )
    if constant_count := int(np.isnan(r[top_mean]).sum()):
        result.notices.append(
            f"Images of a single grey have no r and are left out of it: {constant_count}."
        )
    result.arrays = {
        name: values[first_trials].reshape(-1, *images.shape[1:])
        for name, values in ({"seen": pixels} | estimates).items()
    }
    return result


def _correlate_with_other_images(
    pixels: np.ndarray, estimates: np.ndarray, stimulus_ids: np.ndarray
) -> np.ndarray:
    """Return each trial's mean r with the reconstructions from trials of other images."""
    scores = np.nan_to_num(zscore(estimates.T).T)
    sums = np.zeros((stimulus_ids.max() + 1, scores.shape[1]))
    np.add.at(sums, stimulus_ids, scores)
    others = (sums.sum(axis=0) - sums) / (len(stimulus_ids) - np.bincount(stimulus_ids))[:, None]
    return (zscore(pixels.T).T * others[stimulus_ids]).mean(axis=1)


def _iter_chunks(library: np.ndarray, indices: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(indices), _CHUNK_SIZE):
        chunk = library[indices[start : start + _CHUNK_SIZE]]
        yield chunk.reshape(len(chunk), -1).astype(np.float32)


def _find_duplicates(library: np.ndarray, unique_images: np.ndarray) -> np.ndarray:
    """Return the index in `unique_images` of each library entry, or -1."""
    # Adding 0 converts -0.0 to 0.0.
    lookup = {(image + 0).tobytes(): index for index, image in enumerate(unique_images)}
    chunks = _iter_chunks(library, np.arange(len(library)))
    return np.array([lookup.get(row.tobytes(), -1) for chunk in chunks for row in chunk + 0])


def generate_shapes(count: int, reference: np.ndarray, seed: int) -> np.ndarray:
    """Return (count, height, width) images of 1 to 4 bars, blocks and frames.

    They have the size of the `reference` images, and their minimum and maximum values.
    """
    rng, (height, width) = np.random.default_rng(seed), reference.shape[1:]
    y, x = np.arange(height)[:, None], np.arange(width)
    shapes = np.zeros((count, height, width), bool)
    for start in range(0, count, _CHUNK_SIZE):
        chunk = shapes[start : start + _CHUNK_SIZE]
        size = (len(chunk), 1, 1)
        strokes = rng.integers(1, 5, size)
        for stroke in range(4):
            top, bottom = np.sort(rng.integers(height, size=(2, *size)), axis=0)
            left, right = np.sort(rng.integers(width, size=(2, *size)), axis=0)
            depth = np.minimum(np.minimum(y - top, bottom - y), np.minimum(x - left, right - x))
            thickness = rng.integers(1, max(2, min(height, width) // 3 + 1), size)
            chunk |= (stroke < strokes) & (depth >= 0) & (depth < thickness)
    return np.where(shapes, reference.max(), reference.min())


class DecodeImages(DecodeStep):
    part: ImageDecodingConfig

    def run(self) -> None:
        part = self.part
        images, responses, notices = read_trials(part)
        library = read_library(part, images)
        if library is None:
            library = generate_shapes(part.shapes, images, self.context.seed)
        result = decode_images(images, responses, library, part, self.context)
        result.notices += notices
        self.save(result)
