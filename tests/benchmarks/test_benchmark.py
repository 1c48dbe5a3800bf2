"""`load_benchmark`, `Benchmark.score` and `score_model`, without Snakemake."""

import os
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cosine
from torch import nn

import brainlike
from brainlike import InputError
from brainlike.benchmarks import benchmark as benchmark_module

DATA = os.environ.get("BRAINLIKE_DATA")
DEFINITION = """
import pandas as pd
from brainlike.studies.people.data_set import DataSet, Material

class Custom(DataSet):
    title, language, files = "Custom", "tr", [{path!r}]

    def read(self, files, context):
        return Material(pd.read_csv(files[0], keep_default_na=False))
"""
LETTERS = list("ABCDEFGHIJKLMNOPRSTUVYZ")
WORDS = ["".join(letters) for letters in combinations("abdeikmn", 3)]
EMBEDDINGS = dict(zip(LETTERS, np.random.default_rng(0).normal(size=(23, 5)), strict=True))
VALUES = np.random.default_rng(0).normal(size=len(WORDS))


def load_custom_benchmark(directory, items):
    items.to_csv(directory / "items.csv", index=False)
    (directory / "custom.py").write_text(DEFINITION.format(path=str(directory / "items.csv")))
    return brainlike.load_benchmark(directory / "custom.py", n_resamples=100)


@pytest.fixture(scope="module")
def pair_benchmark(tmp_path_factory):
    rows = [(a, b, 1 - cosine(EMBEDDINGS[a], EMBEDDINGS[b])) for a, b in combinations(LETTERS, 2)]
    items = pd.DataFrame(rows, columns=["text", "other", "value"])
    return load_custom_benchmark(tmp_path_factory.mktemp("pairs"), items)


@pytest.fixture(scope="module")
def word_benchmark(tmp_path_factory):
    items = pd.DataFrame({"text": WORDS, "value": VALUES})
    return load_custom_benchmark(tmp_path_factory.mktemp("words"), items)


def test_pairs_are_scored_by_cosine_similarity(pair_benchmark, monkeypatch):
    features = np.array([EMBEDDINGS[text] for text in pair_benchmark.stimuli])
    layers = {"shuffled": features[::-1], "true": features, "scalar": features[:, 0]}
    score = pair_benchmark.score(layers)["r"]
    assert (score.value, score.selected_layer) == (pytest.approx(1), "true")

    monkeypatch.setattr(benchmark_module, "_PAIR_CHUNK_SIZE", 7)
    model = brainlike.TableModel(pair_benchmark.stimuli, layers)
    np.testing.assert_allclose(
        brainlike.score_model(model, pair_benchmark)["r"].samples, score.samples
    )


def test_single_feature_keeps_its_sign(word_benchmark):
    score = word_benchmark.score(-VALUES)["r"]
    assert (score.value, score.selected_layer) == (pytest.approx(1), "−features")
    assert score.noise_ceiling is None


@pytest.mark.parametrize("fixture", ["word_benchmark", "pair_benchmark"])
@pytest.mark.parametrize("source", ["module", "pixels"])
def test_batchwise_reduction_matches_full_activations(fixture, source, request):
    benchmark = request.getfixturevalue(fixture)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 4, 5, 4), nn.ReLU())
    options = {"source": module, "layers": ["0", "1"], "size": 64}
    model = brainlike.load_model_spec(**(options if source == "module" else {"source": source}))
    actual = brainlike.score_model(model, benchmark)["r"]
    expected = benchmark.score(model.compute_activations(benchmark.render_stimuli()))["r"]
    # The sign of the pixel baseline is always selected.
    assert abs(actual.value) == pytest.approx(abs(expected.value), abs=0.02)


@pytest.mark.parametrize(
    ("activations", "message"),
    [
        (np.ones((5, 23)), r"activations: .* shape \(23, n_features\)"),
        (np.full((23, 5), np.nan), "activations: .* must be finite"),
        (np.ones(23), "activations must have a layer with at least 2 features"),
        ({}, "activations must be a non-empty mapping"),
    ],
)
def test_invalid_activations_are_rejected(pair_benchmark, activations, message):
    with pytest.raises(InputError, match=message):
        pair_benchmark.score(activations)


@pytest.mark.parametrize(
    "argument",
    [{"name": "lindbrog"}, {"half": "test"}, {"max_items": 5}, {"n_resamples": 1e3}],
    ids=str,
)
def test_invalid_load_argument_is_named(argument):
    with pytest.raises(InputError, match=f"^{next(iter(argument))} must be"):
        brainlike.load_benchmark(**{"name": "meg"} | argument)


def test_score_model_validates_its_arguments(word_benchmark):
    with pytest.raises(InputError, match=r"^benchmark must be"):
        brainlike.score_model(brainlike.load_model_spec("pixels"), "form_priming")
    with pytest.raises(InputError, match=r"^model must have"):
        brainlike.score_model("pixels", word_benchmark)


def test_meg_renders_noise_and_rejects_text_models():
    benchmark = brainlike.load_benchmark("meg", n_resamples=100)
    contrast = pd.Series(benchmark.render_stimuli().std(axis=(1, 2)))
    assert contrast.groupby(benchmark.items["condition"]).mean().idxmax() == "noisy word"
    with pytest.raises(InputError, match="model must be an image network"):
        brainlike.score_model(brainlike.TableModel(["talo"], [1.0]), benchmark)


@pytest.mark.skipif(not DATA, reason="needs BRAINLIKE_DATA")
def test_word_length_on_real_eeg_has_interval_and_ceiling():
    benchmark = brainlike.load_benchmark("lindborg", data_dir=DATA, n_resamples=100)
    scores = benchmark.score([len(text) for text in benchmark.stimuli])
    assert list(scores) == list(benchmark.dataset.metrics)
    assert scores["r"].interval[0] < scores["r"].value < scores["r"].interval[1]
    assert scores["r"].noise_ceiling == pytest.approx(0.78, abs=0.01)
