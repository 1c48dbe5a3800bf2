import hashlib
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from docutils.core import publish_parts

from authors_2022_model import AUTHORS_MEANS
from brainlike.core.files import write_json
from brainlike.core.tables import write_table
from brainlike.fits.results import ModelResults
from brainlike.locations import PACKAGE
from brainlike.planning.training import build_training_config, hash_training_inputs
from brainlike.registry import make_plan
from brainlike.studies.reading.conclusion import describe_conclusion, describe_regression
from brainlike.studies.reading.plan import (
    TITLES,
    caption,
    get_figure_title,
    plan_figures,
    select_report_scope,
)
from brainlike.studies.reading.report import WriteReport


def get_scope(targets, **config):
    plan = make_plan(config)
    return select_report_scope(plan, plan_figures(plan), targets)


def test_quickstart_needs_only_the_models_of_figure_3(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(get_scope(["all"]).figures) == 16
    quick = get_scope(["quickstart"])
    assert quick.figures == [f"figure{n}" for n in (1, 2, 3, 6, 7)]
    assert quick.models == ["illiterate", "small_no_noise", "small", "medium", "large", "final"]
    assert "not run yet" in quick.missing["figure4"]
    assert "figure4" in get_scope(["quickstart", "figure4"]).figures


def test_scope_covers_existing_results_for_any_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan, expected = make_plan({}), get_scope(["quickstart", "figure4"])
    write_json(Path("results/laptop/figures/figure4.png"), None)
    for name in expected.models:
        metrics = {"trained_on": hash_training_inputs(plan.config, plan.registry.models[name])}
        write_json(Path(f"results/laptop/models/{name}/metrics.json"), metrics)
    assert get_scope(["quickstart"]) == get_scope(["results/laptop/claims.tsv"]) == expected
    assert get_scope(["quickstart"], figures={"dpi": 100}) == expected
    for retraining in ({"seed": 1}, {"language": "de"}, {"model": {"dropout": 0.1}}):
        assert get_scope(["quickstart"], **retraining).figures == [
            f"figure{n}" for n in (1, 2, 3, 6, 7)
        ]


def test_sweeps_can_be_dropped_and_added():
    sweeps = {"shuffle": None, "blocks": None, "mine": {"vary": {"dropout": [0.1, 0.3]}}}
    figures = plan_figures(make_plan({"sweeps": sweeps}))
    assert list(figures.left_out) == ["figure3_s3"]
    assert [row.label for row in figures.rows["sweep_mine"]] == ["dropout 0.1", "dropout 0.3"]
    assert len(figures.rows["figure4"]) == 3


def test_forecast_skips_figures_that_need_recordings(tmp_path):
    plan = make_plan({})
    stimuli = replace(plan.config.stimuli, table=tmp_path / "stimuli.csv")
    figures = plan_figures(replace(plan, config=replace(plan.config, stimuli=stimuli)))
    assert list(figures.left_out) == ["figure1", "figure1_s1", "figure5", "figure6", "figure6_s1"]


@pytest.mark.parametrize("figure", [*TITLES, "sweep_mine"])
def test_every_caption_is_plain_paragraphs(figure):
    body = publish_parts(Path(caption(figure)).read_text(), writer="html")["body"]
    assert set(re.findall(r"<(\w+)", body)) == {"p"}


def test_conclusion_leads_with_the_stages(study):
    layers = dict(AUTHORS_MEANS.iterrows())
    directories = [
        study.add_model("final", layers),
        study.add_model("b", layers, output=layers["fc2"]),
    ]
    seeds = [ModelResults(directory, 0.9) for directory in directories]
    claims = pd.DataFrame({"verdict": ["holds", "not run", "holds"], "evidence": ""})
    stages, reading, verdicts = describe_conclusion(seeds, ["word"], claims)
    assert "reads 99.0% of fresh images of its 250 words and 100.0% of the word stimuli" in reading
    assert stages == (
        "The final model shows the three stages in order: type I in conv1–conv5, type II in "
        "fc1–fc2 and N400m in output. All three appear in that order in 1 of 2 seeds, whose "
        "accuracy is 99.0% to 99.0%."
    )
    assert verdicts == "Of the paper's 3 claims, 2 hold and 1 was not run."

    stages, _, verdicts = describe_conclusion(seeds[1:], ["word"], study.evaluate_claims(["final"]))
    assert "shows 2 of the three stages" in stages and "N400m in no layer (one seed)" in stages
    assert "For 3 of the inconclusive ones a model has only one seed, which meets" in verdicts


def test_regression_sentences_give_true_signs_and_withheld_tests():
    columns = ["component", "role", "term", "lag", "coefficient", "low", "high", "p_fdr", "note"]
    rows = [
        ("RT", "predictor", "surprisal", 1, 0.1, 0.05, 0.15, 0.01, None),
        ("RT", "predictor", "cloze", 0, -0.3, -0.4, -0.2, 0.001, None),
        ("RT", "predictor", "position", 0, 0.5, -0.1, 1.1, 0.2, None),
        ("RT", "covariate", "length", 0, 0.9, 0.8, 1.0, 0.001, None),
        ("P2", "predictor", "cloze", 0, -0.2, None, None, None, "Too few groups."),
        ("N1", "predictor", "cloze", 0, 0.2, -0.1, 0.5, 0.3, None),
    ]
    assert list(describe_regression(pd.DataFrame(rows, columns=columns), 0.05)) == [
        "In a joint regression, RT falls with cloze (β = −0.30, interval −0.40 to −0.20) and "
        "rises with surprisal at lag 1 (β = +0.10, interval +0.05 to +0.15).",
        "In a joint regression, P2 falls with cloze (β = −0.20), but no term has a test.",
        "In a joint regression, no predictor of N1 is significant.",
        "Regression on cloze: Too few groups.",
    ]


def test_page_is_self_contained_and_escapes_user_text(custom_study):
    custom_study.add_recordings("user", {"<script>": (0, 1, 2)})
    model = custom_study.add_model("final", {"conv1": (0, 1, 2)}, accuracy=0.5)
    custom_study.evaluate_claims(["final"])
    directory, plan = custom_study.directory, make_plan({"seed": 1234})
    write_table(custom_study.stimuli, directory / "stimuli.tsv")
    (directory / "figure3.png").write_bytes(b"picture")
    (directory / "baselines.tsv").write_text(
        "baseline\tagainst\tcomponent\tlayer\tr\tmatches\n"
        "condition alone\trecordings\t<script>\t\t0.77\tFalse\n"
        "length\tpublished\ttype I\t+\t0.5\tFalse\n"
    )
    inputs = {
        "template": PACKAGE / "studies/reading/report.html.jinja",
        **{name: directory / f"{name}.tsv" for name in ("claims", "stimuli", "baselines")},
        "layers": model / "layers.tsv",
        "reading": model / "reading.tsv",
        "figures": directory / "figure3.png",
        "captions": caption("figure3"),
        "fonts": directory,
        "data": directory / "stimuli.tsv",
        "overview": [],
    }
    custom_study.run(
        WriteReport,
        ["final"],
        {"page": directory / "report.html", "provenance": directory / "provenance.json"},
        inputs,
        missing={"figure4": "Not for this design."},
        titles={name: get_figure_title(name) for name in TITLES},
        config=plan.config,
        final=build_training_config(plan.config, plan.registry.models["final"]),
        left_out={"small": "Run `<x>`."},
        seeds=["final"],
        calibrated=False,
        snakemake="9.0",
    )
    page = (directory / "report.html").read_text()
    assert "Not for this design" not in page
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "&lt;b&gt;NA&lt;/b&gt;: 20" in page and "<code>&lt;x&gt;</code>" in page
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert hashlib.sha256((directory / "stimuli.tsv").read_bytes()).hexdigest() in page
    assert re.search(r"condition alone</td>.*\s+<td.*\+0.77 <small></small>", page)
    assert "seed 1234" in page and "read 50.0%" in page and "failed to learn to read" in page
