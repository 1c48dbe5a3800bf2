"""Cross-validated encoding models: predict held-out scans from features, and score them."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold

from brainlike.stats.ridge import CrossValidatedRidge
from brainlike.studies.story.alignment import ScanTiming, filter_time_series
from brainlike.studies.story.settings import ScanEncodingConfig

MIN_FOLD_SIZE = 5  # scans
_CHUNK_SIZE = 2**18  # values per chunk, to fit in the CPU cache


class ScanFold(NamedTuple):
    test: np.ndarray
    held_out: np.ndarray
    """Indices excluded from training: the test scans and the gap around them."""


def make_folds(
    times: np.ndarray, fold_count: int, gap: float, shuffle_seed: int | None
) -> list[ScanFold]:
    """Return contiguous folds with a `gap` in seconds, or shuffled ones given `shuffle_seed`."""
    is_shuffled, folds = shuffle_seed is not None, []
    for _, test in KFold(fold_count, shuffle=is_shuffled, random_state=shuffle_seed).split(times):
        is_near = (times >= times[test[0]] - gap) & (times <= times[test[-1]] + gap)
        folds.append(ScanFold(test, test if is_shuffled else np.flatnonzero(is_near)))
    return folds


class CrossValidationScheme:
    """The cross-validation folds and the filtering that `settings` specify."""

    def __init__(self, timing: ScanTiming, settings: ScanEncodingConfig, seed: int) -> None:
        self.timing, self._settings = timing, settings
        shuffle_seed = seed if settings.shuffle else None
        self.folds = make_folds(timing.times, settings.folds, settings.gap, shuffle_seed)
        # Filtering a full run leaks test scans into training scans, and any slowly varying feature
        # then predicts them. Each contiguous fold is therefore filtered as a separate segment.
        segments = np.unique(timing.runs, return_inverse=True)[1] * len(self.folds)
        if not settings.shuffle:
            for fold_index, fold in enumerate(self.folds):
                segments[fold.test] += fold_index
        self._segments = ScanTiming(timing.times, segments)

    @property
    def example_index(self) -> int:
        """A scan index independent of the data: the middle of the longest filtered segment."""
        segments = self._segments.runs
        (scans,) = np.nonzero(segments == np.bincount(segments).argmax())
        return int(scans[len(scans) // 2])

    def fit(self, features: np.ndarray) -> CrossValidatedRidge:
        # Features are always scaled, so that the penalty means the same for all of them.
        segments = self._segments if self._settings.centre else self.timing
        cleaned = filter_time_series(features, segments, self._settings.high_pass, centre=True)
        return CrossValidatedRidge(cleaned, self.folds, self._settings.penalty)

    def filter_scans(self, scans: np.ndarray) -> np.ndarray:
        return self._filter(scans, self._segments)

    def rotate(self, scans: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Circularly shift (n_scans, n_targets) data, giving (n_scans, n_shifts, n_targets).

        Drift is removed first, as it would cause a discontinuity where the series wraps around.
        """
        detrended = self._filter(scans, self.timing)
        return detrended[(np.arange(len(scans))[:, None] + shifts) % len(scans)]

    def score(
        self, fits: list[CrossValidatedRidge], scans: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Score the out-of-fold predictions of each model. A constant prediction scores 0.

        Pearson r and the cosine are computed in one pass over each chunk, for speed.

        Parameters
        ----------
        fits : list of CrossValidatedRidge
        scans : ndarray of shape (n_scans, n_sets, n_targets)
            Unfiltered data. Each set, such as one time shift, is scored separately.

        Returns
        -------
        r : ndarray of shape (n_fits, n_sets, n_targets)
            Pearson r over time.
        cosine : ndarray of shape (n_fits, n_sets)
            Cosine similarity across targets, averaged over scans.
        """
        scan_count, set_count, target_count = scans.shape
        r = np.empty((len(fits), set_count, target_count))
        dot_products, pred_squared_norms = np.zeros((2, len(fits), scan_count, set_count))
        true_squared_norms = np.zeros((scan_count, set_count))
        chunk_size = max(1, _CHUNK_SIZE // (scan_count * set_count))
        for start in range(0, target_count, chunk_size):
            chunk = slice(start, start + chunk_size)
            y_true = self.filter_scans(scans[:, :, chunk])
            true_squared_norms += np.einsum("nst,nst->ns", y_true, y_true)
            centred = y_true - y_true.mean(axis=0)
            centred = _divide_or_zero(centred, np.linalg.norm(centred, axis=0))
            for index, fit in enumerate(fits):
                y_pred = fit.predict(y_true.reshape(scan_count, -1)).reshape(y_true.shape)
                dot_products[index] += np.einsum("nst,nst->ns", y_pred, y_true)
                pred_squared_norms[index] += np.einsum("nst,nst->ns", y_pred, y_pred)
                y_pred -= y_pred.mean(axis=0)
                pred_norms = np.sqrt(np.einsum("nst,nst->st", y_pred, y_pred))
                cross_products = np.einsum("nst,nst->st", y_pred, centred)
                r[index, :, chunk] = _divide_or_zero(cross_products, pred_norms)
        cosines = _divide_or_zero(dot_products, np.sqrt(pred_squared_norms * true_squared_norms))
        return r, cosines.mean(axis=1)

    def _filter(self, scans: np.ndarray, timing: ScanTiming) -> np.ndarray:
        return filter_time_series(scans, timing, self._settings.high_pass, self._settings.centre)


def compute_null_shifts(scan_count: int, shift_count: int) -> np.ndarray:
    """Return evenly spaced circular shifts between 10% and 90% of `scan_count`."""
    shifts = np.linspace(0.1 * scan_count, 0.9 * scan_count, shift_count)
    return np.unique(shifts.round().astype(int))


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with a result of 0 where `denominator` is 0."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
