"""The companion studies' statistical tests. Each function runs one on null data."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import signal

from brainlike.core.verdicts import HOLDS
from brainlike.registry import load_config
from brainlike.stats.bootstrap import Bootstrap
from brainlike.stats.intervals import compute_auc, compute_percentile_interval
from brainlike.studies.colour.claims import check_early_layer_selectivity
from brainlike.studies.colour.summaries import estimate_proportion
from brainlike.studies.reconstruction.images import decode_images, generate_shapes
from brainlike.studies.reconstruction.settings import DecodingContext
from brainlike.studies.reconstruction.spikes import decode_spikes
from brainlike.studies.story.alignment import ScanTiming
from brainlike.studies.story.claims import classify_effect
from brainlike.studies.story.mapping import CrossValidationScheme, compute_null_shifts
from brainlike.studies.story.results import GroupScore
from brainlike.studies.trace.claims import evaluate_claims
from brainlike.studies.trace.summary import METRICS
from brainlike.studies.trace.sweeps import METHODS, TEST_BLOCK_COUNT

get_config = cache(lambda: load_config({}))


def simulate_drift(rng: Generator, *shape: int) -> np.ndarray:
    return signal.lfilter([1], [1, -0.8], rng.normal(size=shape), axis=0)


def run_reaction_time_test(rng: Generator) -> bool:
    frequency = rng.normal(size=150)
    table = pd.DataFrame(rng.gamma(3, size=(150, 2)) + frequency[:, None], columns=["x", "rt"])
    sample = Bootstrap(table.assign(frequency=frequency), 300, int(rng.integers(10**6)))
    return compute_percentile_interval(sample.correlate("x", "rt", ["frequency"]))[1] > 0


def run_auc_test(rng: Generator) -> bool:
    return compute_auc(rng.normal(size=60), rng.normal(0, 2, 35))[1] > 0.5


def run_story_encoding_test(rng: Generator) -> bool:
    scheme = CrossValidationScheme(
        ScanTiming(2.0 * np.arange(200), np.zeros(200, int)), get_config().story.mapping, 0
    )
    scans = simulate_drift(rng, 200, 1) + simulate_drift(rng, 200, 8)
    fits = [scheme.fit(simulate_drift(rng, 200, 6))]
    observed = scheme.score(fits, scans[:, None])[0].reshape(8, 1)
    null = scheme.score(fits, scheme.rotate(scans, compute_null_shifts(200, 49)))[0].mean(
        axis=(0, 2)
    )
    return classify_effect(GroupScore(pd.DataFrame(observed), pd.Series(null)), 0.05) is True


def run_spike_decoding_test(rng: Generator) -> bool:
    part = replace(get_config().reconstruction.spikes, bin_seconds=0.01, stimulus="-", counts="-")
    result = decode_spikes(
        simulate_drift(rng, 4000), rng.poisson(0.4, (4000, 1)), part, DecodingContext(seed=0)
    )
    return result.claims[0].verdict == HOLDS


def run_image_decoding_test(claim_index: int, rng: Generator) -> bool:
    part = replace(get_config().reconstruction.images, folds=4, voxels=10, top=10)
    shapes = generate_shapes(224, np.eye(6, dtype=np.float32)[None], int(rng.integers(10**6)))
    noise = rng.normal(size=(24, 20)).repeat(2, axis=0) + rng.normal(size=(48, 20))
    result = decode_images(
        shapes[:24].repeat(2, axis=0), noise, shapes[24:], part, DecodingContext(seed=0)
    )
    return result.claims[claim_index].verdict == HOLDS


def run_trace_comparison_test(rng: Generator) -> bool:
    """Return whether any claim of superiority holds when all methods perform equally."""
    rows = product(METHODS, [(2, 0), (50, 0), (300, 0), (2, 0.9)], range(TEST_BLOCK_COUNT))
    table = pd.DataFrame(
        [("d", method, *cell, block) for method, cell, block in rows],
        columns=["dataset", "method", "bottleneck", "truncation", "replicate"],
    )
    table[[*METRICS, "silhouette"]] = rng.normal(0.3, 0.08, (len(table), len(METRICS) + 1))
    claims = evaluate_claims(table, ["d"], [], 2, short=False)
    return any(row.verdict == HOLDS and "does not" not in row.claim for row in claims)


def run_colour_layer_test(rng: Generator) -> bool:
    layers = pd.DataFrame(
        {"layer": n} | estimate_proportion(pd.Series(rng.random(64) < 0.3)) for n in "abcde"
    )
    return check_early_layer_selectivity(layers, ["a", "b"]).outcome is True


_NOISE = "24 images, responses of noise"
# The keys seed the simulations, so changing one changes its rate.
TESTS = {
    (
        "behaviour: evidence predicts times",
        "150 items, both tied to frequency",
    ): run_reaction_time_test,
    ("behaviour: words are told apart", "60 and 35 items"): run_auc_test,
    ("story: memory predicts the scans", "8 people who share a drift"): run_story_encoding_test,
    ("reconstruction: spikes give the stimulus", "a drifting stimulus"): run_spike_decoding_test,
    ("reconstruction: an image is identified", _NOISE): partial(run_image_decoding_test, 0),
    ("reconstruction: the mean beats the best match", _NOISE): partial(run_image_decoding_test, 1),
    ("trace: any lead or gain", "four equal methods"): run_trace_comparison_test,
    ("colour: early layers lead", "five equal layers"): run_colour_layer_test,
}
