"""Representational similarity analysis (RSA).

A representational dissimilarity matrix (RDM) holds the distances between all pairs of stimuli.
"""

import logging
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import squareform

from brainlike.scoring.inference import add_inference
from brainlike.scoring.score import Score
from brainlike.scoring.time_maps import ParticipantData, TimeMap, compute_nanmean
from brainlike.scoring.validation import (
    DegenerateInputError,
    Features,
    RandomState,
    validate_inputs,
)
from brainlike.stats.selection import select_layer

log = logging.getLogger(__name__)

_DISTANCES, _METHODS = ("correlation", "cosine", "euclidean"), ("spearman", "pearson")
_GROUP_COUNT = 10  # fewer than in time maps: a group's pair count is quadratic in its size
_MIN_STIMULUS_COUNT = 5
# RDM correlations are right-skewed. Without this variance factor, 6% of null intervals exclude 0.
_SKEWNESS_FACTOR = 1.3


def score_rsa(
    features: Features,
    responses: ArrayLike,
    groups: ArrayLike | None = None,
    random_state: RandomState = 0,
    *,
    distance: Literal["correlation", "cosine", "euclidean"] = "correlation",
    method: Literal["spearman", "pearson"] = "spearman",
) -> Score:
    """Correlate the pairwise distances between stimuli in `features` with those in `responses`.

    Parameters
    ----------
    features : array-like of shape (n_stimuli, n_features), or a mapping of layer names to such
        Must be finite. Further axes are flattened. With several layers, each pair of stimuli is
        scored with the layer that fits best outside the folds of both stimuli.
    responses : array-like of shape (n_participants, n_stimuli, n_targets)
        NaN marks a missing value. A participant's RDM omits the stimuli and targets that are
        missing entirely; any other missing value is replaced by the mean of its target.
    groups : array-like of shape (n_stimuli,) or (n_stimuli, n_factors), optional
        Labels of stimuli that are not independent, such as the words of a sentence. Pairs within
        a group are excluded. A group stays in one fold, and is one unit of the interval and test.
    random_state : int, numpy.random.Generator or None
        Determines the folds of the layer selection.
    distance : {"correlation", "cosine", "euclidean"}
        The distance between two patterns, on both sides. "correlation" is 1 - Pearson r, and
        needs at least 3 columns. A pattern of zero norm has the distance 1 from all others.
    method : {"spearman", "pearson"}
        The correlation between two RDMs.

    Returns
    -------
    Score
        `value` is the mean over participants of the correlation between the two RDMs.
        `noise_ceiling` is its upper bound: the mean correlation of a participant's RDM with the
        mean RDM. `selected_layer` is the layer that was selected most often, and `per_target` is
        None. `interval` and the one-sided `p_value` cover stimuli and participants. With fewer
        than 3 participants or 10 groups, `p_value` is None and `note` gives the reason.

    Raises
    ------
    ValueError
        If an argument has the wrong shape, type or values.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> features = rng.normal(size=(60, 10))
    >>> responses = features @ rng.normal(size=(10, 30)) + 4 * rng.normal(size=(12, 60, 30))
    >>> score_rsa(features, responses).p_value < 0.05
    True
    """
    for name, value, allowed in (("distance", distance, _DISTANCES), ("method", method, _METHODS)):
        if value not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, got {value!r}.")
    inputs = validate_inputs(features, responses, None, groups, random_state)
    min_width = {"correlation": 3, "cosine": 2, "euclidean": 1}[distance]
    layers = {name: x for name, x in inputs.layers.items() if x.shape[1] >= min_width}
    if not layers or inputs.responses.shape[2] < min_width:
        raise ValueError(
            f"{'responses' if layers else 'features'} must have at least {min_width} columns for "
            f"distance={distance!r}. Use distance='euclidean'."
        )
    is_scored = np.triu(inputs.groups[:, None] != inputs.groups)
    models = [_Distances(_compute_rdm(x, distance, is_scored), method) for x in layers.values()]
    brains, mean_rdm = _compute_brain_rdms(inputs.responses, distance, method, is_scored)
    if not brains or not any(model.standardize().any() for model in models):
        name = "features" if brains else "responses"
        raise DegenerateInputError(
            f"{name} must have unequal {distance} distances between stimuli."
        )
    selected = _select_layers(models, mean_rdm, inputs.folds, is_scored)
    used_layers, pooled = np.flatnonzero(np.bincount(selected)), _Distances(mean_rdm, method)
    del mean_rdm

    def build_references(pairs: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the selected layers' RDM and the mean RDM, each standardized over `pairs`."""
        model = models[used_layers[0]].standardize(pairs)
        for layer in used_layers[1:]:
            np.copyto(model, models[layer].standardize(pairs), where=selected[pairs] == layer)
        return model, pooled.standardize(pairs)

    group_count, references = inputs.groups.max() + 1, None
    values, ceilings = np.empty((2, len(brains)))
    errors, matrix = np.empty((len(brains), group_count)), np.zeros(is_scored.shape)
    for index, brain in enumerate(brains):
        if (is_present := ~np.isnan(brain)).all():
            model, reference = references = references or build_references(slice(None))
            mask = is_scored
        else:  # ranks and means are those of this participant's pairs
            (model, reference), brain = build_references(is_present), brain[is_present]
            mask = is_scored.copy()
            mask[is_scored] = is_present
        products = model * brain
        values[index], ceilings[index] = products.mean(), reference @ brain / len(brain)
        products -= values[index]
        # The jackknife: omitting a group removes every pair that has a member in it.
        matrix.fill(0)
        matrix[mask] = products
        sums = matrix.sum(axis=0) + matrix.sum(axis=1)
        errors[index] = np.bincount(inputs.groups, sums) / len(brain)
    errors += (values - values.mean() - errors.sum(axis=1))[:, None] / group_count
    errors /= len(brains)

    score = Score(
        float(values.mean().clip(-1, 1)),
        noise_ceiling=float(ceilings.mean()) if len(brains) > 1 else None,
        selected_layer=list(layers)[np.bincount(selected).argmax()],
        note=inputs.note,
    )
    return add_inference(
        score,
        score.value,
        errors,
        layer_count=len(layers),
        stimulus_df=group_count - 1,
        participant_factor=_SKEWNESS_FACTOR,
    )


def _compute_rdm(patterns: np.ndarray, distance: str, is_scored: np.ndarray) -> np.ndarray:
    """Return the distances of the pairs in the mask `is_scored`; NaN for a missing stimulus."""
    is_missing = np.isnan(patterns)
    if has_missing := is_missing.any():
        patterns = np.where(is_missing, compute_nanmean(patterns), patterns)
        patterns = patterns[:, ~is_missing.all(axis=0)]
    if distance == "euclidean":
        patterns = np.subtract(patterns, patterns[0], dtype=float)
        kernel = patterns @ patterns.T
        squares = kernel.diagonal() + kernel.diagonal()[:, None] - 2 * kernel
        rdm = squares[is_scored].clip(min=0) / (squares.max() or 1)
    else:
        if distance == "correlation":
            # Subtracting one of its values leaves a constant pattern at exactly 0.
            patterns = np.subtract(patterns, patterns[:, :1], dtype=float)
            patterns -= patterns.mean(axis=1, keepdims=True)
        patterns = patterns.astype(float, copy=False)
        kernel = patterns @ patterns.T
        scales = np.where(kernel.diagonal() > 0, kernel.diagonal(), 1) ** -0.5
        kernel *= scales
        kernel *= scales[:, None]
        rdm = 1 - kernel[is_scored]
    rdm.round(12, out=rdm)  # so that rounding error breaks no ties
    if has_missing and (is_absent := is_missing.all(axis=1)).any():
        rdm[(is_absent | is_absent[:, None])[is_scored]] = np.nan
    return np.sqrt(rdm) if distance == "euclidean" else rdm


def _compute_brain_rdms(
    responses: np.ndarray, distance: str, method: str, is_scored: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the standardized RDMs that are not constant, as float32, and their mean."""
    rdms, (total, counts) = [], np.zeros((2, np.count_nonzero(is_scored)))
    for patterns in responses:
        rdm = _compute_rdm(patterns, distance, is_scored)
        is_present = ~np.isnan(rdm)
        pairs = slice(None) if is_present.all() else is_present
        rdm[pairs] = values = _zscore_distances(
            _rank_values(rdm[pairs]) if method == "spearman" else rdm[pairs]
        )
        if values.any():
            total[pairs] += values
            counts += is_present
            rdms.append(rdm.astype(np.float32))
    return rdms, total / np.where(counts > 0, counts, np.nan)


class _Distances:
    """An RDM that can be standardized over any subset of its pairs, with a single sort."""

    def __init__(self, rdm: np.ndarray, method: str) -> None:
        self._is_ranked, self._values = method == "spearman", rdm
        if self._is_ranked:  # average ranks differ by at least 1, so truncation keeps their order
            self._values = _rank_values(np.nan_to_num(rdm)).astype(np.min_scalar_type(len(rdm)))

    def standardize(self, pairs: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Z-score the distances of `pairs`, or their ranks."""
        values = self._values[pairs]
        if self._is_ranked:
            counts = np.bincount(values)
            values = (counts.cumsum() - counts / 2).take(values)
        return _zscore_distances(values)


def _zscore_distances(values: np.ndarray) -> np.ndarray:
    """Return z-scores, or zeros for constant `values`."""
    if not len(values) or np.ptp(values) == 0:
        return np.zeros(len(values))
    values = values - values.mean()
    values *= np.sqrt(len(values) / (values @ values))
    return values


def _rank_values(values: np.ndarray) -> np.ndarray:
    """Return average ranks. An unstable sort makes this faster than `scipy.stats.rankdata`."""
    order = values.argsort()
    ordered, ranks = values[order], np.empty(len(values))
    if (is_new := ordered[1:] != ordered[:-1]).all():
        ranks[order] = np.arange(len(values))
    else:
        bounds = np.flatnonzero(np.r_[True, is_new, True])
        ranks[order] = ((bounds[:-1] + bounds[1:] - 1) / 2).repeat(np.diff(bounds))
    return ranks


def _select_layers(
    models: list[_Distances], target: np.ndarray, folds: np.ndarray, is_scored: np.ndarray
) -> np.ndarray:
    """For each pair, return the layer that fits `target` best on pairs from the other folds."""
    if len(models) == 1:
        return np.zeros(len(target), np.uint8)
    # Sums over each block of pairs, whose code has one bit for each of its folds.
    bits = (1 << folds).astype(np.uint8)
    blocks, weights = (bits | bits[:, None])[is_scored].astype(int), np.isfinite(target)
    codes, target = np.arange(blocks.max() + 1), np.nan_to_num(target)
    is_disjoint = (codes[:, None] & codes) == 0

    def sum_training_pairs(values: np.ndarray) -> np.ndarray:
        return is_disjoint @ np.bincount(blocks, values * weights, len(codes))

    counts, target_sums = sum_training_pairs(weights).clip(min=1), sum_training_pairs(target)
    scores = []
    for model in (distances.standardize() for distances in models):
        sums, squares, products = map(sum_training_pairs, (model, model**2, model * target))
        variance = squares - sums**2 / counts
        norms = np.sqrt(np.where(variance > 1e-9, variance, np.nan))
        scores.append((products - sums * target_sums / counts) / norms)
    return np.array([select_layer(column) for column in np.transpose(scores)])[blocks]


def compute_rsa_time_map(
    ids: Sequence[str], kernels: Sequence[np.ndarray], participants: Iterable[ParticipantData]
) -> TimeMap:
    """Compute the Spearman correlation of cosine RDMs for each layer and time.

    Pairs that share a stimulus are not independent, so a stimulus group uses only its own pairs.

    Parameters
    ----------
    ids : sequence of str
        The stimuli, sorted by condition.
    kernels : sequence of ndarray of shape (n_stimuli, n_stimuli)
        The Gram matrix of each layer's centered patterns.
    participants : iterable of ParticipantData
        With values of shape (n_ids, n_channels, n_times).

    Returns
    -------
    TimeMap
    """
    models = [_compute_cosine_distances(kernel) for kernel in kernels]
    group_count, results = min(_GROUP_COUNT, len(ids) // _MIN_STIMULUS_COUNT), []
    for participant in participants:
        rows = pd.Index(ids).get_indexer(participant.ids)
        patterns, rows = participant.values[rows >= 0], rows[rows >= 0]
        if len(rows) < _MIN_STIMULUS_COUNT:
            continue
        patterns = patterns - patterns.mean(axis=0)
        sd = patterns.std(axis=(0, 2))[:, None]  # so that units and sensor types do not matter
        patterns = np.ascontiguousarray((patterns / np.where(sd > 0, sd, 1)).T)
        brains = [_compute_cosine_distances(pattern.T @ pattern) for pattern in patterns]
        masks = [rows >= 0, *(rows % group_count == group for group in range(group_count))]
        subsets = map(np.flatnonzero, masks)
        results.append([_correlate_rdms(models, brains, rows, subset) for subset in subsets])
        log.info("Compared the patterns of %d stimuli", len(rows))
    scores = np.array(results)
    return TimeMap(scores[:, 0], compute_nanmean(scores[:, 1:]))


def _compute_cosine_distances(kernel: np.ndarray) -> np.ndarray:
    norms = np.sqrt(kernel.diagonal())
    norms = np.where(norms > 0, norms, np.nan)
    return 1 - kernel / norms / norms[:, None]


def _correlate_rdms(
    models: list[np.ndarray], brains: list[np.ndarray], rows: np.ndarray, subset: np.ndarray
) -> np.ndarray:
    """Return (n_layers, n_times) for a `subset` of the stimuli, whose model indices are `rows`."""
    if len(subset) < 3:
        return np.full((len(models), len(brains)), np.nan)

    def rank_rdms(matrices: list[np.ndarray], indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rdms = np.array([squareform(m[np.ix_(indices, indices)], checks=False) for m in matrices])
        ranks = np.array([_rank_values(rdm) + 1 for rdm in rdms], rdms.dtype)
        ranks -= ranks.mean(axis=1, keepdims=True)
        norms = np.sqrt(np.einsum("ij,ij->i", ranks, ranks))
        return ranks, np.where(np.ptp(rdms, axis=1) > 0, norms, np.nan)  # constant, or has a NaN

    (x, x_norms), (y, y_norms) = rank_rdms(models, rows[subset]), rank_rdms(brains, subset)
    return (np.einsum("ij,kj->ik", x, y) / x_norms[:, None] / y_norms).astype(float)
