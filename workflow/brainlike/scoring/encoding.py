"""Encoding models: cross-validated ridge regression from features to responses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brainlike.scoring.inference import add_inference
from brainlike.scoring.responses import FoldScore, ResponseTerms
from brainlike.scoring.score import Score
from brainlike.scoring.validation import Features, RandomState, ScoringInputs, validate_inputs
from brainlike.stats.correlation import zscore
from brainlike.stats.ridge import EigenRidge, PrimalRidge
from brainlike.stats.selection import FOLD_COUNT, select_layer

# In units of the mean eigenvalue of the training kernel.
PENALTIES = (0.01, 0.1, 1, 10, 100, 1000, 100_000)
_COVARIATE_EIGENVALUE = 100
_MAX_PRIMAL_FRACTION = 0.6  # features per stimulus


class Encoding(NamedTuple):
    """A cross-validated fit, with what is needed to test it or to compare it with another."""

    score: Score
    """Without interval and p-value."""
    estimate: float
    """The score if each participant is predicted by a fit to the others."""
    errors: np.ndarray
    """(n_participants, n_stimuli): each trial's contribution to the error of `estimate`."""
    paired_errors: np.ndarray
    """The same by the delta method, which a difference between large correlations needs."""
    layer_count: int
    explained_fraction: float
    """The fraction by which the features lower the held-out squared error of the covariates."""


def score_encoding(
    features: Features,
    responses: ArrayLike,
    covariates: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: RandomState = 0,
) -> Score:
    """Score how well `features` predict `responses` to held-out stimuli.

    Ridge regression is fitted to the grand average (the mean over participants) in 5-fold
    cross-validation. The penalty of each target, and the layer, are selected by the leave-one-out
    error within the training folds. Features are centered but not rescaled.

    Parameters
    ----------
    features : array-like of shape (n_stimuli, n_features), or a mapping of layer names to such
        Must be finite. Further axes are flattened. Constant layers are ignored.
    responses : array-like of shape (n_participants, n_stimuli, n_targets)
        NaN marks a missing value. Each participant's mean is subtracted from each target. Where
        no participant has a value, it is not scored, and counts as the mean in training.
    covariates : array-like of shape (n_stimuli,) or (n_stimuli, n_covariates), optional
        Regressed out of features and responses, with slopes from the training folds. They enter
        linearly, so pass a categorical covariate as indicator columns.
    groups : array-like of shape (n_stimuli,) or (n_stimuli, n_factors), optional
        Labels of stimuli that are not independent, such as the words of a sentence. A group
        stays in one fold, is left out as a whole, and is one unit of the interval and the test.
        Of crossed factors, those on which the features depend define the groups.
    random_state : int, numpy.random.Generator or None
        Determines the folds.

    Returns
    -------
    Score
        `per_target` is the held-out Pearson r with the grand average, averaged over folds by
        their size; it is NaN for a constant target, and a constant prediction scores 0. `value`
        is its mean, `noise_ceiling` the mean ceiling of the grand average, and `selected_layer`
        the layer that most folds selected. `interval` and the one-sided `p_value` cover stimuli
        and participants: for them, each participant is predicted by a fit to the others. With
        fewer than 3 participants or 10 groups, `p_value` is None and `note` gives the reason.
        `per_target_ceiling` and `per_layer` hold the ceiling of each target and each layer's value.

    Raises
    ------
    ValueError
        If an argument has the wrong shape, type or values.

    Notes
    -----
    Two approximations apply to thousands of targets. The leave-one-out error is replaced by its
    generalized form, and above 2**23 response values the test uses a random sample of targets.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> features = rng.normal(size=(200, 10))
    >>> responses = features @ rng.normal(size=(10, 4)) + 8 * rng.normal(size=(12, 200, 4))
    >>> score_encoding(features, responses).p_value < 0.05
    True
    """
    inputs = validate_inputs(features, responses, covariates, groups, random_state)
    ((fit, _),) = fit_encodings(inputs, [ResponseTerms(inputs.responses, inputs.covariates)])
    score = replace(fit.score, note=inputs.note)
    return add_encoding_inference(score, fit.estimate, fit.errors, inputs.groups, fit.layer_count)


def add_encoding_inference(
    score: Score,
    estimate: float,
    errors: np.ndarray,
    groups: np.ndarray,
    layer_count: int,
    **options: Any,
) -> Score:
    """Call `add_inference` for the fields of an `Encoding`, or a linear combination of several."""
    count, group_count = len(errors), groups.max() + 1
    # A pair of folds, or of participants, contributes twice: each is trained on the other.
    return add_inference(
        score,
        estimate,
        np.array([np.bincount(groups, row) for row in errors]),
        layer_count=layer_count,
        stimulus_df=group_count - FOLD_COUNT,
        stimulus_factor=2,
        participant_factor=2 * (count - 1) / max(count - 2, 1),
        **options,
    )


def fit_encodings(
    inputs: ScoringInputs, response_sets: Sequence[ResponseTerms]
) -> Iterator[tuple[Encoding, dict[str | None, Encoding]]]:
    """Yield, for each response set, the fit with nested layer selection and each layer's fit.

    The sets share their stimuli, and thereby the decomposition of each layer in each fold.
    """
    design = np.column_stack([np.ones(len(inputs.folds)), np.nan_to_num(zscore(inputs.covariates))])
    masks = inputs.folds != np.unique(inputs.folds)[:, None]
    has_groups = inputs.groups.max() + 1 < len(inputs.groups)
    # By response set, fold and layer. A layer that the covariates explain has no entry.
    scores: list[list[dict[str | None, FoldScore]]] = [[{} for _ in masks] for _ in response_sets]
    for name, layer in inputs.layers.items():
        is_primal = layer.shape[1] < _MAX_PRIMAL_FRACTION * len(layer)
        build = _build_primal_ridge if is_primal else _build_kernel_ridge
        values = _center_features(layer) if is_primal else compute_kernel(layer)
        for fold, train in enumerate(masks):
            if ridge := build(values, design, train, inputs.groups[train] if has_groups else None):
                for by_fold, responses in zip(scores, response_sets, strict=True):
                    by_fold[fold][name] = responses.score_fold(ridge, design, train)

    for by_fold, responses in zip(scores, response_sets, strict=True):
        names = [name for name in inputs.layers if any(name in fold for fold in by_fold)]
        layers = {
            name: _join_folds(responses, [fold[name] for fold in by_fold if name in fold], 1)
            for name in names
        }
        by_fold = [fold for fold in by_fold if fold]
        selected = [
            list(fold)[select_layer([-score.training_error for score in fold.values()])]
            for fold in by_fold
        ]
        folds = [fold[name] for fold, name in zip(by_fold, selected, strict=True)]
        fit = _join_folds(responses, folds, len(inputs.layers))
        score = replace(
            fit.score,
            selected_layer=mode(selected) if selected else None,
            per_layer={k: x.score.value for k, x in layers.items() if k is not None} or None,
        )
        yield fit._replace(score=score), layers


def _join_folds(responses: ResponseTerms, folds: list[FoldScore], layer_count: int) -> Encoding:
    fractions = responses.cell_fractions
    per_target, contributions = np.zeros(len(responses.average)), np.zeros(fractions.shape)
    stimulus_fractions = fractions.sum(axis=0)
    squares = stimulus_fractions.astype(float)
    for fold in folds:
        per_target += fold.r
        contributions[:, fold.rows], squares[fold.rows] = fold.contributions, fold.squares
    per_target = np.where(responses.is_valid, per_target.clip(-1, 1), np.nan)
    ceilings = np.where(responses.is_valid, responses.ceilings, np.nan)
    has_ceiling = np.isfinite(ceilings).any()
    score = Score(
        float(np.nanmean(per_target)),
        noise_ceiling=float(np.nanmean(ceilings)) if has_ceiling else None,
        per_target=per_target,
        per_target_ceiling=ceilings if has_ceiling else None,
    )
    estimate = float(contributions.sum())
    weights = squares / (squares.sum() * stimulus_fractions.clip(min=1e-30))
    baseline_error = sum(fold.baseline_error for fold in folds)
    return Encoding(
        score,
        estimate,
        contributions - estimate * fractions,
        contributions - estimate * fractions * weights,
        layer_count,
        1 - sum(fold.test_error for fold in folds) / baseline_error if baseline_error else 0,
    )


def _center_features(features: np.ndarray, scale: float | None = None) -> np.ndarray:
    mean = features.mean(axis=0, dtype=float).astype(features.dtype)
    return (features - mean) / (scale or np.ptp(features))


def compute_kernel(features: np.ndarray) -> np.ndarray:
    """Return the linear kernel of centered `features`, up to a scale factor."""
    scale, kernel = np.ptp(features) or 1, np.zeros((len(features),) * 2)
    for start in range(0, features.shape[1], 4096):
        chunk = _center_features(features[:, start : start + 4096], scale)
        kernel += chunk @ chunk.T
    return kernel


def _build_kernel_ridge(
    kernel: np.ndarray, design: np.ndarray, train: np.ndarray, groups: np.ndarray | None
) -> EigenRidge | None:
    """Regress `design` out of `kernel` and decompose it. Return None if nothing remains."""
    slopes, columns = np.linalg.pinv(design[train]), kernel[:, train]
    rows = columns - design @ (slopes @ columns[train])
    partial = rows - (rows @ slopes.T) @ design[train].T
    scale = np.trace(partial[train]) / train.sum()
    if scale <= 1e-5 * np.trace(kernel) / len(kernel):
        return None
    partial /= scale
    # The regression leaves eigenvalues of 0, whose leverage would make the leave-one-out error
    # vanish at small penalties. Large ones act as refitted covariates, and change no prediction.
    train_kernel = partial[train] + _COVARIATE_EIGENVALUE * design[train] @ slopes
    return EigenRidge(train_kernel, partial[~train], PENALTIES, np.float32, groups)


def _build_primal_ridge(
    features: np.ndarray, design: np.ndarray, train: np.ndarray, groups: np.ndarray | None
) -> EigenRidge | None:
    """Like `_build_kernel_ridge`, for centered `features`."""
    slopes = np.linalg.pinv(design[train]).astype(features.dtype) @ features[train]
    residuals = features - np.dot(design.astype(features.dtype), slopes)
    scale = np.vecdot(residuals, residuals)[train].mean()
    if scale <= 1e-5 * np.vecdot(features, features).mean():
        return None
    residuals /= np.sqrt(scale)
    return PrimalRidge(residuals[train], residuals[~train], PENALTIES, np.float32, groups)
