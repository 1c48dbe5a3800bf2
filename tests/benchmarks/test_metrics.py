"""The metrics: against reference implementations, on simulated effects, and for leakage."""

import os
from itertools import combinations
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau

from brainlike.benchmarks.baselines import compute_text_baselines
from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.datasets.form_priming import FormPriming, compute_kendall_tau
from brainlike.benchmarks.datasets.kiloword import Kiloword
from brainlike.benchmarks.datasets.lexical_decision import LexicalDecision
from brainlike.benchmarks.datasets.lindborg import Lindborg
from brainlike.benchmarks.datasets.meg import Meg, count_ordered_profiles
from brainlike.benchmarks.split import (
    LayerValues,
    Split,
    assign_quarters,
    hash_to_quarter,
    predict_from_best_layer,
)
from brainlike.core.schema import deserialize, serialize
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.stimuli.word_statistics import compute_edit_distance
from helpers import build_study_plan

DATA = os.environ.get("BRAINLIKE_DATA")


def make_items(n, **columns):
    return pd.DataFrame(
        {"text": [f"w{i}" for i in range(n)], "quarter": np.arange(n) % 4, **columns}
    )


def make_split(items, half="untouched"):
    return Split.from_quarters(items["quarter"], half, 200, 0)


def make_context(name, **user):
    study = build_study_plan("people", {"people": {"datasets": [name]}, **user})
    return deserialize(Context, serialize(study.build_context(name)))


def test_split_is_fixed_and_design_half_excludes_test_items():
    assert [hash_to_quarter(word) for word in ("talo", "Haus", "HAUS", "chat")] == [2, 0, 0, 2]
    items = make_items(40)
    design, final = make_split(items, "design"), make_split(items)
    assert ((design.validation_mask ^ design.test_mask) == final.validation_mask).all()
    assert (final.validation_mask ^ final.test_mask).all()


def test_layer_selection_ignores_test_items():
    rng = np.random.default_rng(0)
    items = make_items(400, value=(y_true := rng.normal(size=400)))
    split = make_split(items)
    layers = {"lucky": np.where(split.test_mask, y_true, 0), "true": rng.normal(size=400) - y_true}
    (score,) = DataSet().score(Material(items), LayerValues(pd.DataFrame(layers)), split).values()
    assert score.selected_layer == "−true"
    assert score.value == pytest.approx(-np.corrcoef(layers["true"][1::2], y_true[1::2])[0, 1])


def test_combined_baseline_is_fitted_on_validation_items():
    x = np.random.default_rng(0).normal(size=(40, 2))
    validation_mask = np.arange(40) < 20
    y_true = np.where(validation_mask, x @ [2, -1], 9 * x[:, 1])
    responses = LayerValues(pd.DataFrame(x, columns=["a", "b"]), combine_layers=True)
    assert (
        np.corrcoef(predict_from_best_layer(responses, y_true, validation_mask)[0], x @ [2, -1])[
            0, 1
        ]
        > 0.9999
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=3, max_size=12).filter(lambda v: len(set(v)) > 1))
def test_kendall_tau_matches_scipy(values):
    actual = compute_kendall_tau(np.array([values], float), np.ones((1, len(values))))
    assert actual[0] == pytest.approx(kendalltau(values, -np.arange(len(values))).statistic)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("abc", max_size=6), st.text("abc", max_size=6))
def test_edit_distance_matches_recursive_definition(a, b):
    def compute_recursively(a, b):
        if not a or not b:
            return len(a + b)
        candidates = (
            compute_recursively(a[1:], b) + 1,
            compute_recursively(a, b[1:]) + 1,
            compute_recursively(a[1:], b[1:]) + (a[0] != b[0]),
        )
        return min(candidates)

    assert (
        compute_edit_distance(a, b, swaps=True)
        <= compute_edit_distance(a, b)
        == compute_recursively(a, b)
    )


def test_transposition_counts_as_one_edit():
    assert [compute_edit_distance("judge", "jugde", swaps=s) for s in (False, True)] == [2, 1]


def test_priming_layer_selection_ignores_test_prime_types():
    rows = [(f"W{t}", rank, t % 4) for t in range(16) for rank in range(0, 28, 2 - t % 2)]
    items = pd.DataFrame(rows, columns=["text", "rank", "quarter"])
    rank = items["rank"]
    layers = {"design": np.where(rank % 2, rank, -rank), "all": np.where(rank == 2, 1, -rank)}
    scores = FormPriming().score(
        Material(items), LayerValues(pd.DataFrame(layers)), make_split(items)
    )
    assert scores["tau"].selected_layer == "design"
    assert scores["tau_other_kinds"].value == pytest.approx(-1)


@pytest.mark.parametrize("sign", [1, -1])
def test_added_r2_matches_statsmodels_and_is_signed(sign):
    rng = np.random.default_rng(0)
    covariates, signal = rng.normal(size=(600, 4)), rng.normal(size=600)
    y_true = covariates @ [-1, 0.3, 0, 0.2] + 0.3 * sign * signal + rng.normal(size=600)
    items = make_items(
        600,
        value=y_true,
        **dict(zip(["frequency", "length", "neighbours", "old20"], covariates.T, strict=True)),
    )
    time = pd.DataFrame({"decision time": signal - covariates[:, 0], "fc1": rng.normal(size=600)})
    scores = LexicalDecision().score(Material(items), LayerValues(time), make_split(items))
    design = sm.add_constant(np.hstack([covariates, covariates**2]))
    fits = (sm.OLS(y_true[1::2], x[1::2]).fit() for x in (design, np.c_[design, signal]))
    gain = np.diff([fit.rsquared for fit in fits])[0]
    assert scores["added_r2"].value == pytest.approx(sign * gain)
    assert scores["r"].selected_layer == "decision time"


def test_each_window_selects_its_simulated_step():
    rng, times = np.random.default_rng(0), np.arange(-0.1, 0.7, 0.01)
    steps = pd.DataFrame(rng.normal(size=(120, 2)), columns=["step 1", "step 2"])
    time_course = np.array([(times > 0.13) & (times < 0.2), -1.0 * (times > 0.3)])
    waves = steps.to_numpy() @ time_course + 3 * rng.normal(size=(12, 120, len(times)))
    dataset_data = Material(items := make_items(120), {"waves": waves, "times": times})
    scores = Lindborg().score(dataset_data, LayerValues(steps), make_split(items))
    assert [scores[f"r {w} ms"].selected_layer for w in ("130–200", "300–500")] == [
        "step 1",
        "−step 2",
    ]
    ceiling = Lindborg().compute_ceilings(dataset_data)["r 130–200 ms"]
    low, high = scores["r 130–200 ms"].interval
    assert 0.8 < low < ceiling < high
    assert abs(scores["r 200–250 ms"].value) < 0.35


def test_kiloword_reads_synthetic_epochs_file(tmp_path):
    (directory := tmp_path / "MNE-kiloword-data").mkdir()
    data = np.random.default_rng(0).normal(size=(30, 3, 256)) * 1e-6
    metadata = pd.DataFrame({"WORD": [f"word{n}" for n in range(30)], "Concreteness": 1.0})
    info = mne.create_info(["Fz", "Cz", "Pz"], 250, "eeg")
    mne.EpochsArray(data, info, tmin=-0.1, metadata=metadata).save(
        directory / "kword_metadata-epo.fif"
    )
    dataset_data = Kiloword().read([], make_context("kiloword", data_dir=str(tmp_path)))
    assert dataset_data.items["text"].tolist() == metadata["WORD"].tolist()
    np.testing.assert_allclose(dataset_data.arrays["waves"][0], data.mean(axis=1), atol=1e-12)
    split = make_split(items := make_items(30))
    signal = LayerValues(pd.DataFrame({"late": data[:, :, 100:150].mean(axis=(1, 2))}))
    scores = Kiloword().score(Material(items, dataset_data.arrays), signal, split)
    assert scores["r 300–500 ms"].value > 0.97
    assert np.isnan(Kiloword().compute_ceilings(dataset_data)["r"])


def test_meg_profiles_count_only_in_order():
    items = make_items(200, condition=np.repeat(CONDITIONS, 40))
    layers = pd.DataFrame(MEANS, CONDITIONS).loc[items["condition"]].reset_index(drop=True)
    forward, backward = (
        Meg().score(Material(items), LayerValues(columns), make_split(items))
        for columns in (layers, layers.iloc[:, ::-1])
    )
    assert forward["r"].value == pytest.approx(1)
    assert (forward["profiles"].value, backward["profiles"].value) == (3, 1)
    assert count_ordered_profiles(["type I", None, "N400m", "type II"]) == 2


@pytest.mark.skipif(not DATA, reason="needs BRAINLIKE_DATA")
def test_real_eeg_has_length_effect_and_priming_has_28_types():
    def read(name):
        study = build_study_plan("people", {"people": {"datasets": [name]}})
        files = [Path(DATA, name, file) for file in study.config.datasets[name].files]
        return study.get_dataset(name).read(files, make_context(name))

    eeg, primes = read("lindborg"), read("form_priming").items
    waves, times = eeg.arrays["waves"], eeg.arrays["times"]
    assert waves.shape == (40, 100, 114)
    amplitude = np.nanmean(waves[..., (times >= 0.2) & (times <= 0.25)], axis=(0, 2))
    assert np.corrcoef(amplitude, eeg.items["text"].str.len())[0, 1] == pytest.approx(
        -0.32, abs=0.05
    )
    assert (primes["text"].nunique(), primes["rank"].nunique()) == (420, 28)
    edits = compute_text_baselines(primes)["edit distance"].values.groupby(
        primes["condition"].values
    )
    assert edits.mean().loc[["ID", "SN-F", "TL12"], "edits"].tolist() == [0, -1, -2]


def test_letter_split_is_disjoint():
    pairs = pd.DataFrame(combinations("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 2), columns=["text", "other"])
    split = make_split(pairs.assign(quarter=assign_quarters(pairs, primed=False)))
    validation, test = (
        set(pairs[rows].stack()) for rows in (split.validation_mask, split.test_mask)
    )
    assert len(validation ^ test) == 26
