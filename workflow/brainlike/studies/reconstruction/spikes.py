"""Reconstruct a one-dimensional stimulus, such as a velocity, from one cell and from a pair."""

from itertools import pairwise

import numpy as np

from brainlike.studies.reconstruction import linear
from brainlike.studies.reconstruction.recordings import (
    count_lags,
    count_training_samples,
    read_cell,
)
from brainlike.studies.reconstruction.results import (
    DecodeStep,
    DecodingResult,
    correlate_by_block,
    correlate_flattened,
)
from brainlike.studies.reconstruction.settings import DecodingContext, SpikesConfig

_BLOCK_COUNT = 10
_SPIKE_FRACTIONS = (1 / 64, 1 / 16, 1 / 4, 1)
_PLOTTED_WINDOW_COUNT = 10


def decode_spikes(
    stimulus: np.ndarray, counts: np.ndarray, part: SpikesConfig, context: DecodingContext
) -> DecodingResult:
    """Reconstruct the test split of a stimulus with the spike-triggered average and optimal
    filters.

    Parameters
    ----------
    stimulus : ndarray, shape (n_bins,)
        The stimulus.
    counts : ndarray, shape (n_bins, 1) or (n_bins, 2)
        Spike counts. Without a second column, the opposite cell is simulated.
    part : SpikesConfig
        Settings of the analysis.
    context : DecodingContext
        Data provenance and seed.

    Returns
    -------
    DecodingResult
        Scores, claims and figure arrays.
    """
    result = DecodingResult("spikes", context)
    rng = np.random.default_rng(context.seed)
    lag_count = count_lags(part)
    split = count_training_samples(len(stimulus), part)
    bin_width = part.bin_width
    cell, is_pair_simulated = counts[:, :1], counts.shape[1] == 1
    stimulus = np.asarray(stimulus, float)[:, None]
    average = linear.compute_spike_triggered_average(stimulus, cell, lag_count).ravel()
    peak = np.abs(average - stimulus.mean()).argmax()
    result.add_score("spike-triggered average", "spikes", cell.sum())
    result.add_score("spike-triggered average", "peak", average[peak])
    result.add_score("spike-triggered average", "peak, ms before", 1000 * bin_width * peak)

    stimulus = stimulus - stimulus[:split].mean()
    y_true = stimulus[split : len(stimulus) - lag_count + 1, 0]
    kernel = linear.compute_spike_triggered_average(stimulus[:split], cell[:split], lag_count)
    preferred = y_true * np.sign(kernel.flat[np.abs(kernel).argmax()]) > 0

    def reconstruct_optimally(cells: np.ndarray) -> np.ndarray:
        filters = linear.fit_optimal_filters(stimulus[:split], cells[:split], lag_count)
        centred = cells[split:] - cells[:split].mean(axis=0)
        return linear.reconstruct_stimulus(centred, filters)[:, 0]

    estimates = {
        "spike-triggered average": linear.reconstruct_stimulus(cell[split:], kernel)[:, 0],
        "optimal filter": reconstruct_optimally(cell),
    }
    if is_pair_simulated:
        drives = linear.filter_stimulus(stimulus, kernel)
        nonlinearity = linear.fit_nonlinearity(drives[:split, 0], cell[:split, 0])
        counts = np.hstack([cell, rng.poisson(nonlinearity(-drives))])
        # Control: the gain from a second cell that has the same preferred direction.
        control = np.hstack([cell, rng.poisson(nonlinearity(drives))])
        estimates["same-direction pair"] = reconstruct_optimally(control)
    estimates["opposite pair"] = reconstruct_optimally(counts)

    r, r_by_direction = {}, {}
    for method, y_pred in estimates.items():
        r[method] = correlate_by_block(y_true, y_pred, _BLOCK_COUNT)
        masked_r = [_correlate_masked(y_true, y_pred, mask) for mask in (preferred, ~preferred)]
        r_by_direction[method] = masked_r
        scores = zip(("r", "r preferred", "r opposite"), (r[method], *masked_r), strict=True)
        simulated = "second cell" if is_pair_simulated and "pair" in method else ""
        for metric, block_scores in scores:
            result.add_score(method, metric, block_scores, simulated=simulated)

    thinned_r = {}
    for fraction in _SPIKE_FRACTIONS:
        thinned = rng.binomial(cell[split:].astype(int), fraction)
        y_pred = linear.reconstruct_stimulus(thinned, kernel)[:, 0]
        thinned_r[fraction] = correlate_by_block(y_true, y_pred, _BLOCK_COUNT)
        method = f"{fraction:.0%} of the spikes"
        result.add_score(method, "r", thinned_r[fraction])
        result.add_score(method, "spikes per second", thinned.mean() / bin_width)

    single, pair = r_by_direction["optimal filter"], r_by_direction["opposite pair"]
    result.add_claim(
        "One spike-triggered average per spike reconstructs the stimulus.",
        {"r": r["spike-triggered average"]},
    )
    result.add_claim(
        "The reconstruction improves with the firing rate.",
        {
            f"gain in r from {low:.0%} to {high:.0%} of the spikes": thinned_r[high]
            - thinned_r[low]
            for low, high in pairwise(_SPIKE_FRACTIONS)
        },
    )
    result.add_claim(
        "One cell recovers its preferred direction better than the opposite one.",
        {"r preferred minus r opposite, with the optimal filter": single[0] - single[1]},
    )
    result.add_claim(
        "An opposite cell recovers the other direction.",
        {"gain in r in the opposite direction": pair[1] - single[1]},
        simulated=is_pair_simulated,
    )

    result.methods.append(
        f"Spikes ({context.dataset}): each bin of the stimulus is estimated from the {lag_count} "
        f"bins of spikes that start with it. Filters are fitted on the first {split:,} bins. r is "
        f"the mean over {_BLOCK_COUNT} stretches of the rest. Lower rates come from dropping "
        "spikes at random. A direction is a side of the stimulus's mean."
    )
    if is_pair_simulated:
        result.notices.append(
            "The second cell of each pair is simulated: the first cell's spike-triggered average "
            "and nonlinearity with Poisson spikes, given the stimulus or its negative."
        )
    plotted = slice(_PLOTTED_WINDOW_COUNT * lag_count)
    result.arrays = {
        "bin_seconds": bin_width,
        "average": average,
        "stimulus": y_true[plotted],
        "counts": counts[split:][: len(y_true)][plotted],
        **{method: y_pred[plotted] for method, y_pred in estimates.items()},
    }
    return result


def _correlate_masked(y_true: np.ndarray, y_pred: np.ndarray, mask: np.ndarray) -> np.ndarray:
    blocks = [block[mask[block]] for block in np.array_split(np.arange(len(y_true)), _BLOCK_COUNT)]
    return np.array([correlate_flattened(y_true[block], y_pred[block]) for block in blocks])


class DecodeSpikes(DecodeStep):
    part: SpikesConfig

    def run(self) -> None:
        self.save(decode_spikes(*read_cell(self.part), self.part, self.context))
