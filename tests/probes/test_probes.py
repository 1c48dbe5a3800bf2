"""Figure 7's contrasts, on mock layers with a known response."""

from itertools import islice

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import canny

from brainlike.probes import measure as probing
from brainlike.probes.contrasts import ProbeSet
from brainlike.probes.measure import count_edge_pixels
from brainlike.stimuli.frequencies import load_wordfreq_frequencies
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.word_statistics import (
    compute_mean_ngram_frequency,
    compute_ngram_frequencies,
    count_neighbours,
)
from brainlike.studies.reading.figures.figure2 import list_layers
from brainlike.training.models import ModelConfig
from helpers import build_partial_config

CANVAS = Canvas(width=96, height=32, zoom=0.5, background=105)


def make_probe_set(language="fi", word_count=3000):
    frequencies = load_wordfreq_frequencies(language, "small").items()
    entries = (
        (word.upper(), frequency)
        for word, frequency in frequencies
        if word.isalpha() and 3 <= len(word) <= 9
    )
    options = {
        "most_stimuli": 120,
        "trained_sizes": (14, 32),
        "length": 8,
        "pixel_noise": 90,
        "seed": 0,
    }
    return ProbeSet(dict(islice(entries, word_count)), CANVAS, [], **options)


def compute_contrast_energy(ids, images):
    return {"ink": np.abs(images - 105.0).sum(axis=(1, 2)), "flat": np.ones(len(ids))}


def compute_edit_distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(
        compute_edit_distance(a[1:], b[1:]) + (a[0] != b[0]),
        compute_edit_distance(a[1:], b) + 1,
        compute_edit_distance(a, b[1:]) + 1,
    )


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.text("AB", min_size=1, max_size=4), unique=True, max_size=8))
def test_neighbours_have_edit_distance_one(words):
    expected = [sum(compute_edit_distance(word, other) == 1 for other in words) for word in words]
    assert count_neighbours(words, words).tolist() == expected


def test_letter_and_bigram_frequencies_match_known_values():
    words = ["AAB", "AB"]
    assert compute_mean_ngram_frequency(
        ["AB", "BB"], compute_ngram_frequencies(words, 1), 1
    ) == pytest.approx([0.5, 0.4])
    assert compute_mean_ngram_frequency(
        ["ABA"], compute_ngram_frequencies(words, 2), 2
    ) == pytest.approx([1 / 3])


def test_batched_edge_counts_match_per_image_canny():
    probes = make_probe_set(word_count=40)
    images = np.stack(
        [probes.draw(i) for i in probes.build_contrasts()[0]["number of letters"].items]
    )
    expected = [
        canny(image.astype(np.float32) / 255, sigma=0.5, mode="nearest").sum() for image in images
    ]
    assert count_edge_pixels(images, CANVAS).tolist() == expected


def test_contrast_energy_gives_known_effects_at_any_chunk_size(monkeypatch):
    probes = make_probe_set()
    contrasts, skipped = probes.build_contrasts()
    assert (len(contrasts), skipped) == (11, {})
    table = probing.correlate_contrasts(contrasts, probes, compute_contrast_energy)
    assert table[table["layer"] == "flat"]["r"].isna().all()
    actual = table[table["layer"] == "ink"].set_index("contrast")
    increasing = ["pure noise", "noisy word", "number of letters", "number of symbols", "font size"]
    assert (actual["r"][increasing] > 0.85).all()
    assert actual["r"]["font family"] < -0.7
    assert actual["covariates"]["neighbours"] == "word frequency, edges"

    bigrams = contrasts["bigram frequency"]
    images = np.stack([probes.draw(item) for item in bigrams.items])
    covariates = np.column_stack(
        [bigrams.covariates["letter frequency"], count_edge_pixels(images, CANVAS) / 100]
    )
    design = sm.add_constant(np.column_stack([bigrams.values, covariates, covariates**2]))
    fit = sm.OLS(compute_contrast_energy(bigrams.items, images)["ink"], design).fit()
    r = fit.tvalues[1] / np.sqrt(fit.tvalues[1] ** 2 + fit.df_resid)
    assert actual.loc["bigram frequency", ["r", "p"]].tolist() == pytest.approx([r, fit.pvalues[1]])

    monkeypatch.setattr(probing, "_CHUNK_PIXELS", 96 * 32 * 97)
    assert probing.correlate_contrasts(contrasts, probes, compute_contrast_energy).equals(table)


def test_examples_span_the_value_range():
    contrast = make_probe_set().build_contrasts()[0]["number of letters"]
    assert [len(item.text) for item in probing.select_example_stimuli(contrast)] == [3, 5, 7, 9]


def test_unavailable_contrast_is_skipped_with_reason():
    contrasts, skipped = make_probe_set("ru", word_count=40).build_contrasts()
    assert "Anton or Delius" in skipped["font family"]
    assert "words of 8 letters" in skipped["word frequency"]
    assert {"pure noise", "number of letters", "letter frequency"} <= contrasts.keys()


def test_figure_2_lists_the_configured_layers():
    model = {"blocks": 3, "widths": [8, 16, 32, 64], "convolutions": [1, 1, 2, 2]}
    model |= {"hidden_layers": 1, "hidden_width": 64, "vocabulary": 250}
    assert list_layers(build_partial_config(ModelConfig, model), 30, 96).to_numpy().tolist() == [
        ["conv1", 1, 8, 30, 96],
        ["conv2", 1, 16, 15, 48],
        ["conv3", 2, 32, 8, 24],
        ["fc1", 0, 64, 1, 1],
        ["output", 0, 250, 1, 1],
    ]
