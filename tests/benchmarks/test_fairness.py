"""One rule for sign and layer, splits that depend on the item alone, and word statistics."""

import os
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

import brainlike
from brainlike.benchmarks.baselines import compute_text_baselines
from brainlike.benchmarks.dataset import DataSet, Material, load_dataset
from brainlike.benchmarks.datasets import BUILTIN_DEFINITIONS
from brainlike.benchmarks.datasets.form_priming import FormPriming
from brainlike.benchmarks.datasets.lexical_decision import LexicalDecision
from brainlike.benchmarks.decisions import sample_texts
from brainlike.benchmarks.neighbourhood import compute_old20
from brainlike.benchmarks.split import LayerValues, Split, assign_quarters, predict_from_best_layer
from brainlike.core.errors import InputError
from brainlike.locations import ROOT
from brainlike.stimuli.word_statistics import compute_edit_distance

DATA = os.environ.get("BRAINLIKE_DATA")
TEXTS = [f"w{index}" for index in range(200)]


@pytest.mark.parametrize("primed", [True, False])
@pytest.mark.parametrize("removed", ["w0", "w17"])
def test_removing_a_text_moves_no_other_pair(primed, removed):
    pairs = pd.DataFrame(combinations(TEXTS[:30], 2), columns=["text", "other"])
    is_kept = (pairs != removed).all(axis=1)
    expected = assign_quarters(pairs, primed=primed)[is_kept]
    np.testing.assert_array_equal(assign_quarters(pairs[is_kept], primed=primed), expected)


def test_removing_a_text_replaces_only_that_text_in_a_sample():
    sample = sample_texts(TEXTS, 100, 0)
    removed = min(sample)
    assert sample - sample_texts(set(TEXTS) - {removed}, 100, 0) == {removed}


@pytest.mark.parametrize("dataset", [DataSet(), LexicalDecision(), FormPriming()], ids=type)
@pytest.mark.parametrize("layer", ["fc1", "decision time"])
def test_negating_a_layer_changes_only_its_label(dataset, layer):
    rng = np.random.default_rng(0)
    target, rank = np.divmod(np.arange(16 * 28), 28)
    items = pd.DataFrame({"text": target.astype(str), "other": rank.astype(str), "rank": rank})
    items = items.assign(value=-rank, quarter=target % 4, length=rng.normal(size=len(rank)))
    split, values = Split.from_quarters(items["quarter"], "untouched", 100, 0), rng.normal(-rank, 5)
    original, negated = (
        dataset.score(Material(items), LayerValues(pd.DataFrame({layer: sign * values})), split)
        for sign in (1, -1)
    )
    for metric, score in original.items():
        assert score.value > 0.3
        np.testing.assert_allclose(negated[metric].samples, score.samples)
        assert (score.selected_layer, negated[metric].selected_layer) == (layer, f"−{layer}")


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.text("abé", max_size=20), min_size=1, max_size=3),
    st.sets(st.text("abé", min_size=1, max_size=17), min_size=2, max_size=30),
)
def test_old20_matches_sorted_edit_distances(texts, vocabulary):
    texts = [*texts, min(vocabulary)]
    expected = [
        np.mean(sorted(compute_edit_distance(text, word) for word in vocabulary - {text})[:20])
        for text in texts
    ]
    np.testing.assert_allclose(compute_old20(texts, vocabulary), expected)


def test_missing_frequencies_do_not_affect_the_baseline_slope():
    frequency, is_missing = np.linspace(-7, -3, 40), np.arange(40) % 5 == 0
    items = pd.DataFrame({"frequency": np.where(is_missing, np.nan, frequency)})
    y_true = np.where(is_missing, 9, frequency)
    baselines = compute_text_baselines(items.assign(length=5, neighbours=0, old20=2))
    y_pred, _ = predict_from_best_layer(baselines["length and frequency"], y_true, y_true < 99)
    assert np.corrcoef(y_pred, y_true)[0, 1] == pytest.approx(1)


def write_definition(directory, body):
    (path := directory / "custom.py").write_text(
        "import pandas as pd\n"
        "from brainlike import Score\n"
        "from brainlike.studies.people.data_set import DataSet, Material\n"
        "class Custom(DataSet):\n"
        "    title, language = 'Custom', 'tr'\n"
        "    def read(self, files, context):\n"
        "        texts = ['için', *(f'xq{letter}zj' for letter in 'abcdefghijklmnopqrstuvwxyz')]\n"
        "        return Material(pd.DataFrame({'text': texts, 'value': range(27)}))\n"
        f"    {body}\n"
    )
    return path


def test_unlisted_text_has_no_frequency_and_score_needs_samples(tmp_path):
    body = "def score(self, data, responses, split): return {'r': Score(0.5)}"
    benchmark = brainlike.load_benchmark(write_definition(tmp_path, body), n_resamples=100)
    assert benchmark.items["frequency"].notna().tolist() == [True] + [False] * 26
    with pytest.raises(InputError, match=r"Score\.from_samples.* shape \(101,\)"):
        benchmark.score(np.arange(27))


def test_documented_score_method_gives_spearman_correlation(tmp_path):
    page = (ROOT / "docs/people.md").read_text()
    path = write_definition(tmp_path, "score = score")
    path.write_text(
        re.search(r"(from brainlike import Score.*?)```", page, re.S)[1] + path.read_text()
    )
    benchmark = brainlike.load_benchmark(path, n_resamples=100)
    values, mask = np.random.default_rng(0).normal(np.arange(27), 5) ** 3, benchmark.split.test_mask
    expected = spearmanr(values[mask], np.arange(27)[mask]).statistic
    assert benchmark.score(values)["r"].value == pytest.approx(expected)


def test_renamed_attribute_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"no attribute `aims`\. Rename it to `thresholds`"):
        load_dataset(write_definition(tmp_path, "aims = {'r': 0.5}"))


@pytest.mark.skipif(not DATA, reason="needs BRAINLIKE_DATA")
@pytest.mark.parametrize(
    ("name", "file", "row_count", "item", "rt"),
    [
        ("megalex", "Megalex-visual.RData", 25_776, "ère", 638.4548),
        ("english_words", "english.rda", 2197, "doe", 6.66),
    ],
)
def test_real_decisions_have_documented_format(name, file, row_count, item, rt):
    table = load_dataset(BUILTIN_DEFINITIONS[name]).read_decisions([Path(DATA, name, file)])
    assert table["item"].nunique() == len(table) == row_count
    assert table.set_index("item").loc[item, "rt"] == pytest.approx(rt, rel=0.02)
    assert 0 < table["rt_error"].median() < table["rt"].std()
