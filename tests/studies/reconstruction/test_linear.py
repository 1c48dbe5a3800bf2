import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brainlike.stats.intervals import compute_t_interval
from brainlike.studies.reconstruction import linear
from brainlike.studies.reconstruction.population import decode_population
from brainlike.studies.reconstruction.results import DecodingResult, correlate_flattened
from brainlike.studies.reconstruction.settings import (
    DecodingContext,
    PopulationConfig,
    SpikesConfig,
)
from brainlike.studies.reconstruction.simulate import simulate_recordings, simulate_video
from brainlike.studies.reconstruction.spikes import decode_spikes
from helpers import build_partial_config

CELL = {"stimulus": "a", "counts": "b", "test_share": 0.3}
CELL |= {"bin_seconds": 0.02, "window_seconds": 0.1}


def index_scores(result):
    return {(row["method"], row["metric"]): row["value"] for row in result.scores}


def test_spike_triggered_average_and_reconstruction_match_manual_calculation():
    stimulus, counts = np.array([[1.0, 2, 4, 8, 16]]).T, np.array([[5.0, 0, 1, 0, 2]]).T
    average = linear.compute_spike_triggered_average(stimulus, counts, 2)
    assert average.ravel() == pytest.approx([(4 + 2 * 16) / 3, (2 + 2 * 8) / 3])
    assert linear.reconstruct_stimulus(counts, average).ravel() == pytest.approx([60, 6, 12, 12])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 3), st.integers(1, 3))
def test_filters_match_numpy_convolution(seed, lag_count, pixel_count, cell_count):
    rng = np.random.default_rng(seed)
    stimulus, counts = rng.normal(size=(20, pixel_count)), rng.normal(size=(20, cell_count))
    filters = rng.normal(size=(lag_count, pixel_count, cell_count))
    convolved = sum(np.convolve(stimulus[:, p], filters[:, p, -1])[:20] for p in range(pixel_count))
    correlated = sum(np.correlate(counts[:, c], filters[:, -1, c]) for c in range(cell_count))
    assert linear.filter_stimulus(stimulus, filters)[:, -1] == pytest.approx(convolved)
    assert linear.reconstruct_stimulus(counts, filters)[:, -1] == pytest.approx(correlated)


def test_optimal_filter_recovers_true_filter(monkeypatch):
    monkeypatch.setattr(linear, "_CHUNK_VALUES", 1000)
    rng = np.random.default_rng(0)
    counts, expected = rng.poisson(2.0, (3000, 2)), rng.normal(size=(4, 3, 2))
    stimulus = linear.reconstruct_stimulus(counts, expected)
    actual = linear.fit_optimal_filters(stimulus, counts[: len(stimulus)], 4)
    assert actual == pytest.approx(expected, abs=1e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(3, 30), st.sampled_from([1e-12, 1, 1e6]))
def test_scores_and_intervals_match_scipy(seed, n, scale):
    a, b = scale * np.random.default_rng(seed).normal(size=(2, n))
    assert correlate_flattened(a, b) == pytest.approx(stats.pearsonr(a, b).statistic)
    expected = tuple(stats.ttest_1samp(a, 0).confidence_interval())
    assert compute_t_interval([*a, np.nan])[1:] == pytest.approx(expected, rel=1e-6, abs=0)


def test_verdicts_follow_interval_and_exclude_simulations():
    result = DecodingResult("spikes", DecodingContext(seed=0))
    positive = [1, 1.1, 0.9]
    mixed = [1, -1, 2]
    result.add_claim("a", {"x": positive})
    result.add_claim("b", {"x": positive, "y": mixed})
    result.add_claim("c", {"x": positive}, simulated=True)
    result.add_claim("d", {"x": [1, np.nan]})
    result.add_claim("e", {"x": [0, 0.01, -0.01]})
    result.context = DecodingContext(seed=0, data="published")
    result.add_claim("f", {"x": [0, 0.01, -0.01]})
    expected = ["holds", "inconclusive", *["not testable"] * 2, "fails", "inconclusive"]
    assert [c.verdict for c in result.claims] == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_rectifying_pair_supports_all_claims(sign):
    rng = np.random.default_rng(0)
    stimulus = rng.normal(size=20_000)
    delayed = sign * np.roll(stimulus, 2)
    counts = rng.poisson(2 * np.column_stack([delayed, -delayed]).clip(0))
    result = decode_spikes(
        stimulus + 100, counts, build_partial_config(SpikesConfig, CELL), DecodingContext(seed=0)
    )
    assert index_scores(result)["spike-triggered average", "peak, ms before"] == 40
    assert [claim.verdict for claim in result.claims] == ["holds"] * 4
    assert result.notices == []


def test_unrelated_spikes_fail_and_simulated_cell_is_labelled():
    rng = np.random.default_rng(1)
    result = decode_spikes(
        rng.normal(size=20_000),
        rng.poisson(0.5, (20_000, 1)),
        build_partial_config(SpikesConfig, CELL),
        DecodingContext(seed=0),
    )
    assert [claim.verdict for claim in result.claims] == [*["fails"] * 3, "not testable"]
    assert all(
        ("simulated" in row["dataset"]) == ("pair" in row["method"]) for row in result.scores
    )


def test_receptive_field_is_recovered_and_r_increases_with_cell_count():
    rng = np.random.default_rng(0)
    recordings = simulate_recordings(rng)
    movie = simulate_video(60, 50, rng)[:, ::4, ::4].astype(np.uint8)
    cell = recordings["population_stimulus"], recordings["population_counts"]
    scores = index_scores(
        decode_population(
            *cell,
            movie,
            build_partial_config(PopulationConfig, CELL | {"size": 8, "cells": 64}),
            DecodingContext(seed=0),
        )
    )
    assert [scores["receptive field", f"peak {x}"] for x in ("lag", "row", "column")] == [2, 2, 3]
    r_4, r_16, r_64 = (
        scores[f"optimal filter, {n} cells", "r without background"] for n in (4, 16, 64)
    )
    assert r_4 < r_16 < r_64 > 0.7
