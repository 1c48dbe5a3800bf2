import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from brainlike.core.errors import InputError
from brainlike.studies.reconstruction.decoder import (
    compute_log_likelihoods,
    find_top_matches,
    fit_decoder,
)
from brainlike.studies.reconstruction.images import decode_images, generate_shapes
from brainlike.studies.reconstruction.movies import DelayedFeatures, VideoFeatures
from brainlike.studies.reconstruction.settings import DecodingContext, ImageDecodingConfig
from helpers import build_partial_config

PART = build_partial_config(
    ImageDecodingConfig, {"top": 5, "folds": 4, "voxels": 30, "ridge_penalty": None}
)
CONTEXT = DecodingContext(seed=0)


def simulate_trials(image_count, signal=1.0):
    rng = np.random.default_rng(0)
    images = np.tile(rng.random((image_count, 16)) < 0.5, (3, 1)).astype(np.float32)
    responses = signal * images @ rng.normal(size=(16, 40))
    return images.reshape(-1, 4, 4), responses + 0.5 * rng.normal(size=responses.shape)


def test_likelihood_approximates_true_gaussian_at_any_scale():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(100, 3)), rng.normal(size=(3, 4))
    noise, stimulus_indices = 0.3 * np.eye(4) + 0.5, np.tile(np.arange(100), 40)
    responses = (
        7 + features[stimulus_indices] @ weights + rng.multivariate_normal([0] * 4, noise, 4000)
    )
    recorded = 1e-12 * np.column_stack([np.ones(4000), rng.normal(size=4000), responses])
    decoder = fit_decoder(features, recorded, stimulus_indices, 4)
    assert sorted(decoder.voxels) == [2, 3, 4, 5]
    actual = compute_log_likelihoods(
        decoder.whiten_responses(recorded[:1]), decoder.predict_responses(features)
    )[0]
    expected = multivariate_normal(responses[0], noise).logpdf(7 + features @ weights)
    assert np.std(actual - expected) < 0.1 * np.std(expected)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 20))
def test_top_matches_are_nearest_for_any_chunking(seed, chunk_count, top):
    rng = np.random.default_rng(seed)
    observed, library = rng.normal(size=(4, 3)), rng.normal(size=(20, 3))
    actual = find_top_matches(observed, np.array_split(library, chunk_count), top)
    assert (actual == cdist(observed, library).argsort(axis=1)[:, :top]).all()


def test_library_smaller_than_top_is_rejected():
    with pytest.raises(InputError, match="has 3 entries"):
        find_top_matches(np.zeros((1, 2)), [np.ones((3, 2))], 4)


def test_million_clips_are_scored_in_bounded_memory(tmp_path):
    energy = np.random.default_rng(0).random((1_000_000, 8), np.float32)
    np.save(tmp_path / "energy.npy", energy)
    design = DelayedFeatures(np.zeros(8, np.float32), np.ones(8, np.float32), [3, 5])
    expected = [0, 511, 512, 999_997]  # at the ends of the video and of a chunk
    observed = np.array([[*energy[index + 2], *energy[index]] for index in expected])
    tracemalloc.start()
    actual = find_top_matches(
        observed, design.iter_chunks([VideoFeatures.from_file("", tmp_path / "energy.npy")]), 3
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actual[:, 0].tolist() == expected
    assert peak < energy.nbytes / 10


def test_simulated_images_are_decoded_independently_of_trial_order():
    images, responses = simulate_trials(40)
    library = generate_shapes(2000, images, 0)
    result = decode_images(images, responses, library, PART, CONTEXT)
    assert [claim.verdict for claim in result.claims] == ["holds"] * 3
    order = np.random.default_rng(1).permutation(len(images))
    assert (
        decode_images(images[order], responses[order], library, PART, CONTEXT).scores
        == result.scores
    )


def test_noise_is_not_decoded():
    images, responses = simulate_trials(40, signal=0)
    result = decode_images(images, responses, generate_shapes(500, images, 0), PART, CONTEXT)
    assert "holds" not in [claim.verdict for claim in result.claims]


def test_held_out_image_is_excluded_from_library():
    images, responses = simulate_trials(8)
    result = decode_images(
        images, responses, images.astype(np.uint8), replace(PART, folds=8), CONTEXT
    )
    assert (result.arrays["best match"] != result.arrays["seen"]).any(axis=(1, 2)).all()
