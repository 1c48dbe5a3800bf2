"""The brain score: how well a layer predicts the source estimates of a held-out participant."""

import logging
import mmap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import sparray

from brainlike.core.files import derive_seed
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.fits.observations import build_units
from brainlike.recordings.settings import BrainScoreConfig
from brainlike.recordings.sources import VERSION, load_participant_sources
from brainlike.recordings.template import compute_source_adjacency
from brainlike.scoring.time_maps import STIMULUS_GROUP_COUNT
from brainlike.stats.hypothesis_tests import compute_cluster_p_values
from brainlike.stats.ridge import EigenRidge, KernelRidge, PrimalRidge, factorize_kernel
from brainlike.stats.ridge_variants import PrimalVariantRidge, TargetVariants, VariantRidge
from brainlike.stats.selection import MIN_ITEM_COUNT
from brainlike.stats.units import assign_blocks
from brainlike.stimuli.conditions import Design

log = logging.getLogger(__name__)

MIN_TRAINING_STIMULI = 5  # for training
# Lower than over participants: even a perfect fit has only t = sqrt(test stimuli / 2).
STIMULUS_THRESHOLD = 2.5
# With more training stimuli, one term of a penalty's error is approximated: see `ridge_variants`.
MAX_EXACT_STIMULI, _MIN_APPROXIMATION_PARTICIPANTS = 1000, 8
_VALUE_CHUNK_SIZE, _WEIGHT_CHUNK_SIZE = 2**24, 200_000_000
_MAX_PRIMAL_FRACTION = 0.3  # a kernel's rank per training stimulus, up to which features are faster


class BrainScores(NamedTuple):
    by_participant: np.ndarray
    """Pearson r, (n_layers, n_participants, n_sources, n_times). NaN for constant data."""
    by_stimuli: np.ndarray
    """Their sum over participants, decomposed into the contributions of groups of test stimuli."""
    penalty_fractions: np.ndarray
    """Shape (n_layers, n_penalties): the fraction of the fits that selected each penalty."""


def split_stimuli(
    conditions: np.ndarray,
    test_fraction: float,
    rng: np.random.Generator,
    items: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test indices of a split that is stratified by `conditions`.

    There is one split, and no cross-validation: if each fold also trained the others, the
    participants' scores would share noise, and a test over participants would be too liberal.
    """
    if items is not None:  # repetitions of an item stay in one split
        _, first, codes = np.unique(items, return_index=True, return_inverse=True)
        train, test = split_stimuli(conditions[first], test_fraction, rng)
        rows = np.argsort(codes, kind="stable")
        members = np.split(rows, np.bincount(codes).cumsum())
        return np.concatenate([rows[:0], *(members[k] for k in train)]), np.concatenate(
            [rows[:0], *(members[k] for k in test)]
        )
    shuffled = rng.permutation(len(conditions))
    order = shuffled[np.argsort(conditions[shuffled], kind="stable")]
    is_test = np.diff(np.floor(np.arange(len(order) + 1) * test_fraction)) > 0
    return order[~is_test], order[is_test]


def compute_brain_scores(
    kernels: np.ndarray,
    participants: Sequence[np.ndarray],
    train: np.ndarray,
    test: np.ndarray,
    penalties: Sequence[float],
    items: np.ndarray | None = None,
) -> BrainScores:
    """Fit kernel ridge regression to the mean of the other participants, and score each one.

    Parameters
    ----------
    kernels : ndarray of shape (n_layers, n_stimuli, n_stimuli)
    participants : sequence of ndarray of shape (n_sources, n_times, n_stimuli)
        NaN marks a missing stimulus. At least two participants must have each training stimulus.
    train, test : ndarray of int
        Stimulus indices. With too few training stimuli, all scores are NaN.
    penalties : sequence of float
        The candidate ridge penalties.
    items : ndarray of shape (n_stimuli,), optional
        Test stimuli with the same item share a stimulus group.

    Returns
    -------
    BrainScores
    """
    source_count, time_count, stimulus_count = participants[0].shape
    is_observed = np.array([np.isfinite(data[0, 0]) for data in participants])
    codes = pd.factorize(test if items is None else items[test])[0]
    groups = np.eye(STIMULUS_GROUP_COUNT, dtype=np.float32)[
        codes % STIMULUS_GROUP_COUNT, : len(set(codes))
    ]
    scores = np.full(
        (len(kernels), len(participants), source_count * time_count), np.nan, np.float32
    )
    group_scores = np.zeros((len(kernels), groups.shape[1], source_count * time_count), np.float32)
    penalty_fractions = np.zeros((len(kernels), len(penalties)))
    scored_participants = np.flatnonzero(is_observed[:, test].sum(axis=1) >= 3)
    if len(train) < MIN_TRAINING_STIMULI or not len(scored_participants):
        kernels = kernels[:0]
    exact = len(train) <= MAX_EXACT_STIMULI or len(participants) < _MIN_APPROXIMATION_PARTICIPANTS
    other_counts = is_observed[:, train].sum(axis=0) - is_observed[scored_participants][:, train]
    other_weights = 1 / other_counts.clip(min=1).astype(np.float32)
    present = is_observed[scored_participants][:, test].astype(np.float32)
    chunk_size = max(1, _VALUE_CHUNK_SIZE // (stimulus_count * len(participants)))

    def score_chunk(ridges: dict[int, EigenRidge], targets: slice) -> None:
        chunks = [_read_chunk(data, targets) for data in participants]
        responses, y_true = (_center_observed(chunks, rows, is_observed) for rows in (train, test))
        total = responses.sum(axis=1, keepdims=True)
        if len(scored_participants) < len(participants):
            responses, y_true = (x.take(scored_participants, 1) for x in (responses, y_true))
        other_means = np.subtract(total, responses, out=responses)
        other_means *= other_weights
        other_means -= other_means.mean(axis=2, keepdims=True)
        variants = None if exact else TargetVariants(other_means)
        y_true_norm = _compute_norms(y_true)
        for layer, ridge in ridges.items():
            if variants and isinstance(ridge, VariantRidge | PrimalVariantRidge):
                y_pred = ridge.predict_variants(variants)
            else:
                y_pred = ridge.predict_centered(other_means.reshape(-1, len(train)))
            y_pred = y_pred.reshape(y_true.shape)
            y_pred -= (np.vecdot(y_pred, present) / present.sum(axis=1))[..., None]
            y_pred *= present
            norms = y_true_norm * _compute_norms(y_pred)
            y_pred *= y_true
            contributions = y_pred @ groups / np.where(norms > 0, norms, np.nan)[..., None]
            scores[layer, scored_participants, targets] = contributions.sum(axis=2).T
            group_scores[layer, :, targets] = np.nansum(contributions, axis=1).T

    # The layers whose weights fit in memory together share one pass over the responses.
    ridges: dict[int, EigenRidge] = {}
    dense_size = len(penalties) * len(train) * stimulus_count
    for layer, kernel in enumerate(kernels):
        if ridge := _build_ridge(kernel, train, test, penalties, exact):
            ridges[layer] = ridge
        dense_count = sum(isinstance(x, KernelRidge) for x in ridges.values())
        is_full = dense_count and (dense_count + 1) * dense_size > _WEIGHT_CHUNK_SIZE
        if not ridges or (layer + 1 < len(kernels) and not is_full):
            continue
        for start in range(0, source_count * time_count, chunk_size):
            score_chunk(ridges, slice(start, start + chunk_size))
        while ridges:
            index, ridge = ridges.popitem()
            penalty_fractions[index] = ridge.penalty_counts / ridge.penalty_counts.sum()
        log.info("Scored %d of %d layers", layer + 1, len(kernels))
    shape = len(scores), -1, source_count, time_count
    return BrainScores(scores.reshape(shape), group_scores.reshape(shape), penalty_fractions)


def _build_ridge(
    kernel: np.ndarray, train: np.ndarray, test: np.ndarray, penalties: Sequence[float], exact: bool
) -> EigenRidge | None:
    """Return the faster solver for the rank of `kernel`, or None if its layer is constant."""
    train_kernel = kernel[np.ix_(train, train)].astype(float)
    if not (variance := train_kernel.diagonal().mean() - train_kernel.mean()) > 0:
        return None
    train_kernel /= variance
    kernels = train_kernel, kernel[np.ix_(test, train)] / variance
    max_rank = int(_MAX_PRIMAL_FRACTION * len(train))
    if features := factorize_kernel(*kernels, max_rank, min(penalties)):
        return (PrimalRidge if exact else PrimalVariantRidge)(*features, penalties, np.float32)
    return (KernelRidge if exact else VariantRidge)(*kernels, penalties, np.float32)


def _compute_norms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(values, values))


def _read_chunk(data: np.ndarray, targets: slice) -> np.ndarray:
    """Return shape (n_targets, n_stimuli), and release the pages of a memory-mapped file."""
    if isinstance(data.base, mmap.mmap):
        data.base.madvise(mmap.MADV_DONTNEED)
    return data.reshape(-1, data.shape[2])[targets]


def _center_observed(
    chunks: Sequence[np.ndarray], stimuli: np.ndarray, is_observed: np.ndarray
) -> np.ndarray:
    """Center each participant's `stimuli`, and set the missing ones to 0.

    `chunks` have shape (n_targets, n_stimuli), and the result (n_targets, n_participants, n).
    """
    centered = np.zeros((len(chunks[0]), len(chunks), len(stimuli)), np.float32)
    for index, (chunk, present) in enumerate(zip(chunks, is_observed[:, stimuli], strict=True)):
        if not present.any():
            continue
        values, missing = chunk.take(stimuli, 1).astype(np.float32), np.flatnonzero(~present)
        # Subtracting one observed value first leaves a constant target at exactly zero.
        values -= values[:, [present.argmax()]]
        values[:, missing] = 0
        values -= values.sum(axis=1, keepdims=True) / np.float32(present.sum())
        values[:, missing] = 0
        centered[:, index] = values
    return centered


def compute_source_p_values(
    scores: BrainScores, adjacency: sparray, *, over_stimuli: bool, **options: Any
) -> np.ndarray:
    """Return cluster p-values, of shape (n_layers, n_sources, n_times).

    All participants saw the same test stimuli, so a chance fit to those is common to them all.
    With `over_stimuli`, a point must also be in a cluster over stimuli, and gets the larger p.
    `options` are passed to `compute_cluster_p_values`.
    """
    p_values = []
    stimulus_test: dict[str, Any] = options | {"threshold": STIMULUS_THRESHOLD}
    for participant_scores, stimulus_scores in zip(
        scores.by_participant, scores.by_stimuli, strict=True
    ):
        participant_scores = participant_scores[~np.isnan(participant_scores).all(axis=(1, 2))]
        p = np.ones(participant_scores.shape[1:])
        if len(participant_scores) > 1:
            p = compute_cluster_p_values(participant_scores, adjacency, **options)
        if over_stimuli and p.min() < 1:
            p = np.maximum(p, compute_cluster_p_values(stimulus_scores, adjacency, **stimulus_test))
        p_values.append(p)
    return np.array(p_values)


class ComputeBrainScore(Step):
    sources: Path
    participants: Path
    stimuli: Table
    design: Design
    kernels: Path
    brain_score: BrainScoreConfig
    seed: int
    data: str

    def run(self) -> None:
        options, seed = self.brain_score, self.seed
        with np.load(self.sources) as archive:
            ids, times, left, right = (archive[key] for key in ("ids", "times", "left", "right"))
        with np.load(self.kernels) as archive:
            rows = pd.Series(range(len(archive["ids"])), archive["ids"])[ids].to_numpy()
            layers, kernels = archive["layers"], archive["kernels"]
        for kernel in kernels:  # in place, as they can take gigabytes
            kernel[: len(ids), : len(ids)] = kernel[np.ix_(rows, rows)]
        participants = load_participant_sources(self.participants)
        shared = np.flatnonzero(sum(np.isfinite(data[0, 0]) for data in participants.values()) > 1)

        items = assign_blocks(build_units(self.design, ids))
        if has_too_few_blocks := bool(self.design.groups) and items.max() + 1 < MIN_ITEM_COUNT:
            log.warning(
                "No p-values: the groups leave fewer than %d independent blocks", MIN_ITEM_COUNT
            )
        if has_too_few_blocks or not self.design.groups:
            items = np.array(self.design.items(ids))
        train = test = shared
        if hold_out_stimuli := options.hold_out == "participant and stimuli":
            conditions = self.stimuli.set_index("id")["condition"][ids[shared]]
            rng = np.random.default_rng(derive_seed(seed, "test stimuli"))
            parts = split_stimuli(conditions.to_numpy(str), options.test_share, rng, items[shared])
            train, test = (shared[part] for part in parts)
        scores = compute_brain_scores(
            kernels, list(participants.values()), train, test, sorted(options.penalties), items
        )
        p = compute_source_p_values(
            scores,
            compute_source_adjacency(left, right),
            over_stimuli=hold_out_stimuli,
            threshold=options.threshold,
            permutations=options.permutations,
            seed=seed,
        )
        if has_too_few_blocks:
            p = np.full(p.shape, np.nan)

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # flat layers and sources stay NaN
            mean_scores = np.nanmean(scores.by_participant, axis=(2, 3))
            maps = np.nanmean(scores.by_participant, axis=1)
            peak_scores = np.nanmax(maps, axis=1)
        if masked_count := int(np.isnan(maps).all(axis=(0, 2)).sum()):
            log.warning(
                "%d sources are masked: they are flat, or too few participants share stimuli",
                masked_count,
            )
        participant_index = pd.MultiIndex.from_product(
            [layers, participants], names=["layer", "participant"]
        )
        time_index = pd.MultiIndex.from_product([layers, times], names=["layer", "time"])
        tables = {
            "scores": pd.DataFrame({"score": mean_scores.ravel()}, participant_index),
            "courses": pd.DataFrame(
                {"score": peak_scores.ravel(), "p": p.min(axis=1).ravel()}, time_index
            ),
        }
        for end, column in {"lowest_penalty": 0, "highest_penalty": -1}.items():
            tables["courses"][end] = scores.penalty_fractions[:, column].repeat(len(times))
        for name, table in tables.items():
            self.write(**{name: table.reset_index().assign(data=self.data)})
        axes = {"layers": layers, "times": times, "left": left, "right": right}
        np.savez(self.output("maps"), version=VERSION, scores=maps, p=p, **axes)
