from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from brainlike.registry import load_config
from brainlike.studies.trace.claims import evaluate_claims
from brainlike.studies.trace.prepare import read_public_dataset
from brainlike.studies.trace.settings import AutoencoderRecipe
from brainlike.studies.trace.summary import METRICS, average_replicates, compute_curves
from brainlike.studies.trace.sweeps import METHODS, FitSpec, TraceSweep, plan_fits


@pytest.fixture(scope="module")
def sweep():
    digits, _ = read_public_dataset("digits", {}, 4, 0)
    recipe = AutoencoderRecipe(hidden=8, epochs=5, max_steps=10, batch_size=64, learning_rate=0.01)
    return TraceSweep(digits, recipe, 0.01, 1.0, 100, 0)


def test_paper_scale_draws_50_stratified_training_sets(sweep):
    fits = plan_fits(sweep.samples, load_config({"scale": "paper"}).trace)
    assert max(fit.bottleneck for fit in fits) == 50  # digits have 64 features
    truncated_fits = [fit for fit in fits if fit.truncation == 0.98]
    draws = {(fit.repeat, *sweep.get_train_rows(fit)) for fit in truncated_fits}
    assert len(truncated_fits) == 5 * 50 and len(draws) == len({draw[1:] for draw in draws}) == 50
    for _, *rows in draws:
        assert np.bincount(sweep.samples.labels[rows]).tolist() == [2] * 10
        assert not set(rows) & set(sweep.samples.split(0)[1])


def test_held_out_samples_do_not_affect_models(sweep):
    samples, fits = sweep.samples, [FitSpec(method, 2, 0.0, 0) for method in METHODS]
    corrupted = samples.values.copy()
    corrupted[samples.split(0)[1]] = 9
    other = replace(sweep, samples=replace(samples, values=corrupted))
    first, second = (
        {fit: item.fit_model(fit, torch.device("cpu")) for fit in fits} for item in (sweep, other)
    )
    codes = [first[fit].transform(samples.values) for fit in fits]
    for fit, expected in zip(fits, codes, strict=True):
        np.testing.assert_array_equal(second[fit].transform(samples.values), expected)
    assert len({item.tobytes() for item in codes}) == 4


def simulate_scores(effect, participants=("",)):
    """Simulate scores in which TRACE is better by `effect` in every metric except fidelity."""
    cells = [(2, 0), (300, 0), (2, 0.98)]
    rows = product(participants, METHODS, cells, range(5))
    table = pd.DataFrame(
        [
            ("d", participant, method, *cell, repeat, 10)
            for participant, method, cell, repeat in rows
        ],
        columns=["dataset", "participant", "method", *FitSpec._fields[1:], "training_samples"],
    )
    rng, offset = np.random.default_rng(0), effect * (table["method"] == "TRACE")
    for metric in [*METRICS, "silhouette"]:
        table[metric] = rng.normal(0.5, 0.01, len(table)) + offset
    return table.assign(fidelity=table["fidelity"] - 2 * offset)


@pytest.mark.parametrize(("effect", "verdict"), [(0.4, "holds"), (-0.1, "fails")])
def test_simulated_effect_determines_every_verdict(effect, verdict):
    claims = pd.DataFrame(
        evaluate_claims(average_replicates(simulate_scores(effect)), ["d"], ["d"], 2, short=False)
    )
    up_to = claims["claim"].str.contains("up to")
    assert claims["verdict"][~up_to].tolist() == [verdict] * 12
    assert claims["verdict"][up_to].tolist() == ["holds" if effect > 0 else "inconclusive"] * 4
    short_claims = evaluate_claims(
        average_replicates(simulate_scores(effect)), ["d"], ["d"], 2, short=True
    )
    assert "fails" not in [row.verdict for row in short_claims]


def test_methods_get_equal_labels_and_blocks_partition_test_set(sweep):
    fit = FitSpec("PCA", 2, 0.0, 0)
    assert (
        len(sweep.get_train_rows(fit._replace(method="TRACE")))
        == len(sweep.get_train_rows(fit))
        == 100
    )
    actual = sweep.score(fit, sweep.fit_model(fit, torch.device("cpu")))
    block_scores = [actual[f"bottleneck_accuracy/{block}"] for block in range(actual["blocks"])]
    assert len(set(block_scores)) > 2
    assert np.mean(block_scores) == pytest.approx(actual["bottleneck_accuracy"], abs=0.005)


def test_intervals_match_scipy_over_participants():
    raw = simulate_scores(0.3, participants=("01", "1", "2"))
    table = average_replicates(raw)
    assert set(compute_curves(table)["n"]) == {3}
    wide = raw[raw["bottleneck"] == 300].pivot_table("specificity", "participant", "method")
    low, high = stats.ttest_rel(wide["TRACE"], wide["PCA"]).confidence_interval()
    evidence = pd.DataFrame(evaluate_claims(table, [], ["d"], 2, short=False)).set_index("claim")[
        "evidence"
    ]
    actual = evidence["d: TRACE leads in specificity above 250 dimensions"]
    assert f"[{low:+.3f}, {high:+.3f}]. Criterion" in actual


def test_claims_without_data_are_not_testable():
    claims = pd.DataFrame(
        evaluate_claims(
            average_replicates(simulate_scores(0.3).query("bottleneck == 2")),
            [],
            ["d"],
            2,
            short=False,
        )
    )
    is_missing_data = (claims["figure"] != "trace_fmri") | claims["claim"].str.contains("250")
    assert (is_missing_data == (claims["verdict"] == "not testable")).all()
