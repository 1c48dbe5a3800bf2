import pandas as pd

from brainlike.core.tables import read_table
from brainlike.locations import ROOT


def test_tiny_run_recovers_effects_and_is_labelled_simulated(empty_study):
    study = empty_study("story")
    study.snakemake("-s", ROOT / "Snakefile", "--cores", "1", "story", "--config", "scale=tiny")
    directory = study.results / "story"
    r = read_table(directory / "group_regions.tsv").set_index(["method", "region"])["value"]
    assert min(r["LSTM memory", "topic"], r["word rate", "word rate"]) > 0.25
    assert r["word rate", "topic"] < 0.1
    assert r[:, "noise"].max() < 0.05

    summary = read_table(directory / "summary.tsv")
    assert list(summary) == ["dataset", "method", "metric", "value"]
    assert summary["dataset"].str.contains("simulated").all()
    assert set(read_table(directory / "claims.tsv")["verdict"]) == {"not testable"}
    figures = pd.concat(map(read_table, study.results.glob("figures/story_*.tsv")))
    assert set(figures["data"]) == {"simulated"}
    html = (directory / "report.html").read_text("utf-8")
    assert "Simulated story and scans" in html
    assert html.count("data:image/png") == 2
