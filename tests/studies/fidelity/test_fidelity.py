from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from brainlike.core.errors import InputError
from brainlike.fits.layers import pivot_activity
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.registry import make_plan
from brainlike.studies.fidelity.claims import AblationResult, judge_fidelity
from brainlike.studies.fidelity.figure import draw_fidelity
from brainlike.studies.fidelity.summarise import (
    build_profile_table,
    build_summary,
    describe_conclusion,
)

LAYERS = ("conv1", "fc1", "output", "fc2")
PROFILE_MEANS = {"1": MEANS["type I"], "2": MEANS["type II"], "N": MEANS["N400m"], "-": (0,) * 5}
NEEDS_UNIT_NOISE = "Type II needs unit noise"
RETAINS_STAGES = "The three stages remain with “no_unit_noise”"


def simulate_rows(**stages):
    """Each row has one string per seed, with one key of `PROFILE_MEANS` per layer."""
    rng = np.random.default_rng(0)

    def simulate_seed(row, seed, codes):
        records = [
            (layer, condition, f"{condition}{index}", mean + rng.normal(0, 0.01))
            for layer, code in zip(LAYERS, codes, strict=False)
            for condition, mean in zip(CONDITIONS, PROFILE_MEANS[code], strict=True)
            for index in range(10)
        ]
        activity = pivot_activity(
            pd.DataFrame(records, columns=["layer", "condition", "id", "activity"])
        )
        return AblationResult(row, row, seed, activity, 0.99, 1.0, False)

    return {
        row: [simulate_seed(row, seed, codes) for seed, codes in enumerate(seeds.split())]
        for row, seeds in stages.items()
    }


def evaluate_rows(rows):
    return {claim.claim: claim for claim in judge_fidelity(rows)}


@pytest.mark.parametrize(
    ("baseline", "ablated", "expected"),
    [
        ("12N 12N", "1-N 1NN", ["holds", "fails"]),
        ("12N 12N", "12N 12N", ["fails", "holds"]),
        ("12N 12N", "122 12-", ["fails", "fails"]),
        ("12N 12N", "12N 1-N", ["inconclusive", "inconclusive"]),
        ("12N 1-N", "1-N 1-N", ["inconclusive", "inconclusive"]),
        ("12N 12N", "1-N", ["inconclusive", "inconclusive"]),
        ("1-N 1-N", "1-N 1-N", ["not testable", "not testable"]),
    ],
)
def test_verdicts_follow_the_simulated_stages(baseline, ablated, expected):
    claims = evaluate_rows(simulate_rows(whole=baseline, no_unit_noise=ablated))
    assert [claims[text].verdict for text in (NEEDS_UNIT_NOISE, RETAINS_STAGES)] == expected


def test_absent_flagged_and_unchanged_rows_decide_nothing():
    rows = simulate_rows(whole="12N 12N", no_unit_noise="1-N 1-N")
    rows["no_unit_noise"] = [replace(seed, flagged=True) for seed in rows["no_unit_noise"]]
    rows["same"] = [replace(seed, row="same", label="same") for seed in rows["whole"]]
    claims = judge_fidelity(rows)
    expected = ["holds", "not testable", "not run", "not testable", "not testable"]
    assert [claim.verdict for claim in claims] == expected
    assert "equals the baseline" in claims[-1].evidence


def test_summary_conclusion_and_figure_count_the_stages():
    rows = simulate_rows(whole="12N 12N", ablated="1-N 12N", deeper="12NN")
    summary = {record[1:3]: record[3] for record in build_summary(rows)}
    metrics = ["seeds", "seeds with type II", "seeds with N400m", "seeds with the three stages"]
    assert [summary["ablated", metric] for metric in metrics] == [2, 1, 2, 1]
    sentence = "Type II appears in 2 of 2 seeds, but in 1 of 2 with “ablated”."
    assert describe_conclusion(rows)[2] == sentence
    figure = draw_fidelity(build_profile_table(rows), ["red"])
    texts = [text.get_text() for text in figure.findobj(Text)]
    assert [texts.count(text) for text in ("II", "N", "yes", "99.0%")] == [4, 6, 4, 5]


def test_rows_share_unchanged_weights_and_images():
    rows = {
        "symbols": {"label": "final", "symbols": "□○△"},
        "half": {"label": "half", "resolution": 0.5, "seeds": 1},
    }
    fidelity = make_plan({"fidelity": {"ingredients": rows}}).studies["fidelity"]
    weights, images = fidelity.get_model_directory, fidelity.get_images_file
    assert weights("whole-0") == "results/laptop/models/final"
    assert weights("whole-1") == "results/laptop/models/final-shuffle_1"
    assert weights("symbols-1") == weights("running_batch_norm-1") == weights("whole-1")
    assert images("no_unit_noise-1") == images("whole-0") != images("symbols-0")
    assert fidelity.runs["running_batch_norm-0"].config.activity.batch_norm == "running"
    assert fidelity.runs["symbols-0"].label == "final (symbols)"
    canvas, half = fidelity.config.canvas, fidelity.runs["half-0"].config.canvas
    assert (2 * half.width, 2 * half.height, 2 * half.zoom) == (canvas.width, canvas.height, 1)


def test_misspelt_ablation_key_is_reported():
    rows = {"mine": {"label": "mine", "model": {"dropot": 0}}}
    with pytest.raises(InputError, match=r"ingredients\.mine\.model\.dropot: no such key"):
        make_plan({"fidelity": {"ingredients": rows}})
