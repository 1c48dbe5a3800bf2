"""Measure one cell's receptive field, and decode a movie from simulated copies of that cell."""

from itertools import islice

import numpy as np

from brainlike.core.errors import InputError
from brainlike.studies.reconstruction import linear
from brainlike.studies.reconstruction.recordings import (
    MAX_FRAMES,
    count_lags,
    count_training_samples,
    read_cell,
)
from brainlike.studies.reconstruction.results import DecodeStep, DecodingResult, correlate_by_block
from brainlike.studies.reconstruction.settings import DecodingContext, PopulationConfig
from brainlike.studies.reconstruction.video import read_frames

_BLOCK_COUNT = 6
_EXAMPLE_COUNT = 8


def read_movie(part: PopulationConfig) -> np.ndarray:
    """Return (n_frames, size, size), with one frame per bin of the cell's recording."""
    frames = read_frames(part.video or "", part.size, 1 / part.bin_width)
    movie = np.array(list(islice(frames, MAX_FRAMES + 1)))
    min_frames = round(max(200, 5 * count_lags(part)) / part.test_share)
    if not min_frames <= len(movie) <= MAX_FRAMES or (movie == movie[0]).all():
        raise InputError(
            f"{part.video}: must contain motion and last {min_frames * part.bin_width:.0f} to "
            f"{MAX_FRAMES * part.bin_width:.0f} s."
        )
    return movie


def decode_population(
    noise: np.ndarray,
    counts: np.ndarray,
    movie: np.ndarray,
    part: PopulationConfig,
    context: DecodingContext,
) -> DecodingResult:
    """Estimate a cell's receptive field, and decode a movie from simulated copies of the cell.

    Parameters
    ----------
    noise : ndarray, shape (n_bins, height, width)
        The white-noise stimulus.
    counts : ndarray, shape (n_bins, 1)
        The cell's spike counts.
    movie : ndarray, shape (n_frames, size, size)
        The input of the simulated population.
    part : PopulationConfig
        Settings of the analysis.
    context : DecodingContext
        Data provenance and seed.

    Returns
    -------
    DecodingResult
        Scores, claims and figure arrays.
    """
    result = DecodingResult("population", context)
    lag_count, split = count_lags(part), count_training_samples(len(noise), part)
    pixels, counts = np.array(noise, np.float32).reshape(len(noise), -1), counts.astype(np.float32)
    pixels -= pixels[:split].mean()
    average = linear.compute_spike_triggered_average(pixels, counts, lag_count)
    field = average.reshape(lag_count, *noise.shape[1:])
    peak = np.unravel_index(np.abs(field).argmax(), field.shape)
    metrics = ("spikes", "peak", "peak lag", "peak row", "peak column")
    for metric, value in zip(metrics, (counts.sum(), field[peak], *peak), strict=True):
        result.add_score("receptive field", metric, value)

    kernel = linear.compute_spike_triggered_average(pixels[:split], counts[:split], lag_count)
    drives = linear.filter_stimulus(pixels, kernel)[:, 0]
    nonlinearity = linear.fit_nonlinearity(drives[:split], counts[:split, 0])
    predicted = correlate_by_block(counts[split:, 0], nonlinearity(drives[split:]), _BLOCK_COUNT)
    result.add_score("receptive field", "r with held-out counts", predicted)

    rng, cell_count = np.random.default_rng(context.seed), part.cells
    movie_split = count_training_samples(len(movie), part)
    background = movie[:movie_split].mean(axis=0, dtype=np.float32)
    centred = (movie - background).reshape(len(movie), -1)
    fields = _translate_field(kernel.reshape(field.shape), peak[1:], part.size, cell_count, rng)
    population_drives = linear.filter_stimulus(centred, fields)
    # A common gain models adaptation to the movie's contrast.
    population_drives *= drives[:split].std() / (population_drives[:movie_split].std() or 1)
    spikes = rng.poisson(nonlinearity(population_drives)).astype(np.float32)
    spikes -= spikes[:movie_split].mean(axis=0)

    train_spikes, test_spikes = spikes[:movie_split], spikes[movie_split:]
    y_pred = linear.reconstruct_stimulus(test_spikes, fields)
    estimates = {f"receptive fields, {cell_count} cells": y_pred}
    for n in (cell_count // 16, cell_count // 4, cell_count):
        filters = linear.fit_optimal_filters(centred[:movie_split], train_spikes[:, :n], lag_count)
        y_pred = linear.reconstruct_stimulus(test_spikes[:, :n], filters)
        estimates[f"optimal filter, {n} cells"] = y_pred
    y_true, r = centred[movie_split : len(centred) - lag_count + 1], []
    for method, y_pred in estimates.items():
        r.append(correlate_by_block(y_true, y_pred, _BLOCK_COUNT))
        result.add_score(method, "r without background", r[-1], simulated="population")
    result.add_claim(
        "A linear decoder gives back a movie from many LGN cells.",
        {f"r without background for {cell_count} cells": r[-1]},
        simulated=True,
    )

    result.methods.append(
        f"Population ({context.dataset}): the receptive field is the spike-triggered average over "
        f"{lag_count} bins, which presumes a white-noise stimulus. Copies of it, every other one "
        "inverted, lie at random places on the movie and fire Poisson spikes through the cell's "
        f"nonlinearity. The decoder is fitted on the first {movie_split:,} bins. The background, "
        f"the mean training frame, is taken out before r is computed in {_BLOCK_COUNT} stretches "
        "of the rest."
    )
    result.notices.append(
        f"The {cell_count} cells that the movie is decoded from are simulated from one cell."
    )
    examples = np.linspace(0, len(y_true) - 1, _EXAMPLE_COUNT).astype(int)
    result.arrays = {
        "bin_seconds": part.bin_width,
        "field": field,
        "course": field[:, peak[1], peak[2]],
        "seconds": (movie_split + examples) * part.bin_width,
        "seen": movie[movie_split + examples],
        "decoded": y_pred[examples].reshape(-1, *background.shape) + background,
    }
    return result


def _translate_field(
    field: np.ndarray, centre: tuple, size: int, cell_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Centre alternating ON and OFF copies on random pixels: (n_lags, size * size, cell_count)."""
    padded = np.pad(field, ((0, 0), (size, size), (size, size)))
    corners = np.add(centre, size) - rng.integers(size, size=(cell_count, 2))
    copies = [
        (-1) ** cell * padded[:, top : top + size, left : left + size]
        for cell, (top, left) in enumerate(corners)
    ]
    return np.stack(copies, axis=-1).reshape(len(field), -1, cell_count)


class DecodePopulation(DecodeStep):
    part: PopulationConfig

    def run(self) -> None:
        part = self.part
        self.save(decode_population(*read_cell(part), read_movie(part), part, self.context))
