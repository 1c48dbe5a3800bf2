"""The default target at tiny scale, with a known effect in the simulated recordings."""

import re
import sys

import numpy as np
import pytest
import yaml
from matplotlib.figure import Figure
from PIL import Image

import brainlike
from brainlike.core.files import read_json
from brainlike.core.tables import read_table
from brainlike.figures import style  # noqa: F401  (sets the rcParams of our figures)
from brainlike.locations import ROOT
from brainlike.studies.reading.plan import TITLES
from helpers import has_plot_content

# Unlike the published N400m: symbols above all others.
SIMULATED_MEANS = {"N400m": [-0.3, 1.2, -0.3, -0.3, -0.3]}

FIGURES = [name for name in TITLES if name.startswith("figure")]


@pytest.fixture(scope="module")
def completed_study(new_study):
    study = new_study("paper")
    config = {
        "scale": "tiny",
        "recordings": {"simulation": {"participants": 6, "means": SIMULATED_MEANS}},
    }
    (study.directory / "config.yaml").write_text(yaml.safe_dump(config))
    study.snakemake("--cores", "2")
    return study


def test_all_sixteen_figures_are_drawn_with_their_numbers(completed_study):
    assert len(FIGURES) == 16
    for name in FIGURES:
        stem = completed_study.results / "figures" / name
        assert has_plot_content(stem.with_suffix(".png")), name
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(read_table(stem.with_suffix(".tsv")))


def test_empty_axes_under_a_notice_do_not_count_as_drawn(tmp_path):
    figure = Figure((7, 5), layout="constrained")
    figure.subplots(2, 3)
    figure.suptitle("Tiny scale: a test of the workflow, no result.")
    figure.savefig(tmp_path / "empty.png", dpi=60)
    assert not has_plot_content(tmp_path / "empty.png")


def test_documented_python_example_runs(completed_study):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    output = completed_study.run(sys.executable, "-c", code.replace("laptop", "tiny"))
    assert "conv1" in output and "picture 1" in output


def test_loaded_model_matches_the_workflow_on_texts_and_images(completed_study, tmp_path):
    reader = brainlike.load(completed_study.results / "models/final")
    words = read_table(completed_study.results / "stimuli/stimuli.tsv").query("condition == 'word'")
    with np.load(completed_study.results / "stimuli/images/canvas.npz") as archive:
        images = archive["images"][np.isin(archive["ids"], words["id"])]
    texts = words["text"].str.lower().tolist()
    assert (reader.pictures(texts) == images).all()
    assert {*reader.read(texts)} & {*words["text"]}
    both, alone = reader.activity(texts[:2]), reader.activity(texts[1])
    assert list(both) == ["text", "layer", "activity"]
    assert both["activity"][8:].to_numpy() == pytest.approx(alone["activity"], rel=1e-4)
    Image.new("L", (40, 20), 105).save(tmp_path / "blank.png")
    blanks = reader.activity([tmp_path / "blank.png", np.full((9, 9), 105)])["activity"]
    assert blanks[:8].tolist() == pytest.approx(blanks[8:].tolist(), rel=1e-4)


def test_simulated_effect_is_recovered(completed_study):
    responses = read_table(completed_study.results / "recordings/responses.tsv").query(
        "component == 'N400m'"
    )
    means = responses.groupby("condition")["amplitude"].mean()
    assert means["symbols"] == pytest.approx(1.2, abs=0.3)
    assert means.drop("symbols").to_numpy() == pytest.approx(-0.3, abs=0.3)

    contrasts = read_table(completed_study.results / "recordings/contrasts.tsv").query(
        "component == 'N400m'"
    )
    significant = contrasts.query("p_fdr < 0.05")
    assert significant["second"].tolist() == ["symbols", "consonants"]
    assert (significant["difference"] > 0).tolist() == [True, False]


def test_claims_on_simulated_recordings_are_not_testable(completed_study):
    claims = read_table(completed_study.results / "claims.tsv")
    assert list(claims) == ["figure", "claim", "verdict", "evidence", "data"]
    assert set(claims.query("data == 'simulated'")["verdict"]) == {"not testable"}
    assert claims["evidence"].str.startswith("Tiny scale").all()
    assert set(read_table(completed_study.results / "models/final/correlations.tsv")["data"]) == {
        "simulated"
    }


def test_the_report_is_one_page_with_its_provenance(completed_study):
    page = (completed_study.results / "report.html").read_text()
    assert page.count('src="data:image/png') == 17
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "The recordings are simulated" in page
    provenance = read_json(completed_study.results / "provenance.json")
    assert provenance["config"]["recordings"]["simulation"]["means"] == SIMULATED_MEANS
    assert provenance["versions"]["numpy"] in page
    assert all(checksum in page for checksum in provenance["checksums"].values())


def test_second_run_executes_no_jobs(completed_study):
    assert "Nothing to be done" in completed_study.snakemake("--cores", "2")
    assert "Nothing to be done" in completed_study.snakemake("--cores", "2", "quickstart")


def test_snakemake_report_has_every_figure(completed_study):
    completed_study.snakemake("--report", "workflow.html")
    page = (completed_study.directory / "workflow.html").read_text()
    assert all(f"{name}.png" in page for name in FIGURES)


def test_the_estimate_counts_the_trainings_that_were_run(completed_study):
    metrics = [read_json(path) for path in completed_study.results.glob("models/*/metrics.json")]
    images = [record["images"] for record in metrics if record["reads"]]
    row = re.search(
        r"^all +(\d+) +([\d,]+)", completed_study.snakemake("--cores", "2", "estimate"), re.M
    )
    assert row.groups() == (str(len(images)), f"{sum(images):,}")


def test_fidelity_reuses_models_and_applies_each_ablation(completed_study):
    dropped = ["no_pixel_noise", "small_vocabulary", "sampled_vocabulary", "no_pretraining"]
    rows = dict.fromkeys(dropped) | {"same": {"label": "same"}}
    changes = {"fidelity": {"seeds": 1, "ingredients": rows}}
    (completed_study.directory / "few.yaml").write_text(yaml.safe_dump(changes))
    before = completed_study.stored()
    completed_study.snakemake("--cores", "2", "fidelity", "--configfile", "few.yaml")
    assert (
        len(completed_study.stored()) == len(before) + 1
    )  # only the model without unit noise is new

    profiles = read_table(completed_study.results / "fidelity/profiles.tsv").query(
        "dataset == 'ingredients'"
    )
    means = profiles.pivot_table("mean", ["layer", "condition"], "method")
    final = read_table(completed_study.results / "models/final/profiles.tsv")
    final = final.set_index(["layer", "condition"])["mean"][means.index]
    for label in ("final", "same"):
        assert means.pop(label).to_numpy() == pytest.approx(final.to_numpy(), abs=1e-4)
    assert (means.sub(final, axis=0).abs().max() > 0.01).tolist() == [True] * 3
    verdicts = read_table(completed_study.results / "fidelity/claims.tsv")["verdict"]
    assert set(verdicts).isdisjoint({"holds", "fails"})
    assert "data:image/png" in (completed_study.results / "fidelity/report.html").read_text()


def test_a_misspelt_key_stops_before_any_job(new_study):
    study = new_study("misspelt")
    study.configure(model={"unit_nose": 0.2})
    assert re.search(
        "model.unit_nose.*unit_noise", study.snakemake("--cores", "1", expect_failure=True)
    )
    assert not study.results.exists()
