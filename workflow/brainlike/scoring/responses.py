"""Standardize the responses of an encoding model, and score its predictions in one fold."""

from typing import NamedTuple

import numpy as np

from brainlike.scoring.inference import MIN_PARTICIPANT_COUNT
from brainlike.scoring.validation import DegenerateInputError
from brainlike.stats.correlation import compute_noise_ceiling, residualize
from brainlike.stats.ridge import EigenRidge

_CHUNK_SIZE = 2**20  # values, so that a chunk stays in the CPU cache
_MAX_TESTED_VALUES, _MIN_TESTED_TARGETS = 2**23, 64


class FoldScore(NamedTuple):
    rows: np.ndarray
    """The indices of the test stimuli."""
    r: np.ndarray
    """(n_targets,), weighted by the fold's fraction of the stimuli."""
    contributions: np.ndarray
    """(n_participants, n_test): each trial's part of the test statistic."""
    squares: np.ndarray
    """(n_test,): each stimulus's part of the variance of predictions and responses."""
    training_error: float
    test_error: float
    baseline_error: float
    """The test error of the covariates alone."""


class ResponseTerms:
    """The grand average of all targets and, for the tested ones, its term for each participant.

    Ridge regression is linear in its targets, so the fit without a participant is the fit to the
    grand average minus the fit to that participant's term. Too few participants give one term.

    Parameters
    ----------
    responses : ndarray of shape (n_participants, n_stimuli, n_targets)
    covariates : ndarray of shape (n_stimuli, n_covariates)
    """

    def __init__(self, responses: np.ndarray, covariates: np.ndarray) -> None:
        count, stimulus_count, target_count = responses.shape
        self.average = np.empty((target_count, stimulus_count), np.float32)
        self._is_observed, self.ceilings = (
            np.empty(self.average.shape, bool),
            np.empty(target_count),
        )
        for span in _split_range(target_count, count * stimulus_count):
            values, is_present, average = _standardize(responses[..., span], covariates)
            self.average[span], self._is_observed[span] = average.T, is_present.any(axis=0).T
            self.ceilings[span] = compute_noise_ceiling(values)
        self.is_valid = self.average.any(axis=1)
        if not self.is_valid.any():
            raise DegenerateInputError("responses must vary across stimuli, beyond any covariates.")

        tested = np.flatnonzero(self.is_valid)
        limit = max(_MIN_TESTED_TARGETS, _MAX_TESTED_VALUES // (count * stimulus_count))
        if len(tested) > limit:
            tested = np.sort(np.random.default_rng(0).choice(tested, limit, replace=False))
        shape = len(tested), count if count >= MIN_PARTICIPANT_COUNT else 1, stimulus_count
        self._tested, (self._terms, self._weights) = tested, np.empty((2, *shape), np.float32)
        for span in _split_range(len(tested), count * stimulus_count):
            values, is_present, _ = _standardize(responses.take(tested[span], 2), covariates)
            weights = is_present / is_present.sum(axis=0, dtype=np.float32).clip(min=1)
            terms = np.where(is_present, values, 0) * weights
            if shape[1] < count:
                terms, weights = (x.sum(axis=0, keepdims=True) for x in (terms, weights))
            self._terms[span], self._weights[span] = (
                x.transpose(2, 0, 1) for x in (terms, weights)
            )
        self.cell_fractions = self._weights.sum(axis=0, dtype=float)
        self.cell_fractions /= self.cell_fractions.sum()

    def score_fold(self, ridge: EigenRidge, design: np.ndarray, train: np.ndarray) -> FoldScore:
        """Fit `ridge` to the residuals of the stimuli in the mask `train`, and score the others."""
        train_rows, rows = np.flatnonzero(train), np.flatnonzero(~train)
        count, totals = len(self.average), np.zeros(3)
        slopes = np.linalg.pinv(design[train]).T.astype(np.float32)
        train_design, test_design = (design[x].T.astype(np.float32) for x in (train_rows, rows))
        penalties, y_true = np.empty(count, int), self.average.take(rows, 1)
        y_pred, mask = np.empty_like(y_true), self._is_observed.take(rows, 1)
        for span in _split_range(count, len(train)):
            residuals = self.average[span].take(train_rows, 1)
            coefficients = residuals @ slopes
            residuals -= np.dot(coefficients, train_design)
            y_true[span] -= np.dot(coefficients, test_design)
            errors, penalties[span], y_pred[span] = ridge.fit_predict(residuals, count)
            totals[0] += errors.sum(dtype=float)
        for index, errors in enumerate([(y_true - y_pred) * mask, y_true * mask], 1):
            totals[index] = np.vecdot(errors, errors).sum(dtype=float)

        tolerance = 1e-5 * np.sqrt(np.vecdot(y_pred, y_pred))[:, None]
        y_pred, y_true = _center(y_pred, mask), _center(y_true, mask)
        fraction = mask.sum(axis=1) / np.count_nonzero(self._is_observed, axis=1).clip(min=1)
        pred_scale, true_scale = _invert_norm(y_pred, tolerance), _invert_norm(y_true, 1e-5)
        r = np.vecdot(y_pred, y_true) * (pred_scale * true_scale)[:, 0] * fraction

        tested = self._tested
        y_pred, y_true, fraction = y_pred[tested], y_true[tested], fraction[tested] / len(tested)
        squares = np.square(y_pred * pred_scale[tested]) + np.square(y_true * true_scale[tested])
        terms, others = self._terms, y_pred[:, None]
        if (term_count := terms.shape[1]) > 1:
            fits = ridge.apply_penalties(
                terms.take(train_rows, 2).reshape(-1, len(train_rows)),
                penalties[tested].repeat(term_count),
            )
            others = others - _center(fits.reshape(len(tested), term_count, -1), mask[tested, None])
        scale = (true_scale[tested] * fraction[:, None]).astype(np.float32)
        others = others * (_invert_norm(others, tolerance[tested, None]) * scale[:, None])
        offsets = self.average[tested].take(rows, 1) - y_true
        trials = terms.take(rows, 2) - self._weights.take(rows, 2) * offsets[:, None]
        contributions = np.einsum("tpi,tpi->pi", others, trials)
        return FoldScore(rows, r, contributions, fraction @ squares / 2, *totals.tolist())


def _split_range(count: int, item_size: int) -> list[slice]:
    step = max(1, _CHUNK_SIZE // item_size)
    return [slice(start, start + step) for start in range(0, count, step)]


def _standardize(responses: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, ...]:
    """Center each participant, regress out `covariates` and scale the grand average to SD 1.

    Return the values, of the shape of `responses`, the mask of those present, and their average.
    """
    # Subtracting one of the values first leaves a constant target at exactly 0.
    values = responses - np.fmax.reduce(responses, axis=1, keepdims=True)
    values /= np.fmax(-np.fmin.reduce(values, axis=(0, 1)), np.finfo(values.dtype).tiny)
    values = values.astype(np.float32, copy=False)
    is_present = ~np.isnan(values)
    if is_complete := is_present.all():
        values -= values.mean(axis=1, keepdims=True)
        average = values.mean(axis=0)
    else:
        values = _center(np.fmin(values, 0), is_present, axis=1)
        average = values.sum(axis=0) / is_present.sum(axis=0, dtype=np.float32).clip(min=1)
    if covariates.size:
        residuals = residualize(average, covariates).astype(np.float32)
        values -= average - residuals
        average = residuals * is_present.any(axis=0)
    sd = average.std(axis=0)
    scale = 1 / np.where(sd > 1e-6, sd, np.inf)
    values *= scale
    if not is_complete:
        np.copyto(values, np.nan, where=~is_present)
    return values, is_present, average * scale


def _center(values: np.ndarray, mask: np.ndarray, axis: int = -1) -> np.ndarray:
    """Subtract the mean of the entries in `mask` along `axis`, and zero the others."""
    if mask.all():
        return values - values.mean(axis=axis, keepdims=True)
    counts = mask.sum(axis=axis, keepdims=True, dtype=values.dtype).clip(min=1)
    return (values - (values * mask).sum(axis=axis, keepdims=True) / counts) * mask


def _invert_norm(values: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    norms = np.sqrt(np.vecdot(values, values))[..., None]
    return 1 / np.where(norms > tolerance, norms, np.inf)
