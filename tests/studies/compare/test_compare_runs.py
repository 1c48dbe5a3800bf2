import numpy as np
import pandas as pd
import pytest

from brainlike.core.files import write_json
from brainlike.core.tables import read_table, write_table
from brainlike.locations import ROOT
from brainlike.networks.steps import MeasureKernels, MeasureNetwork
from brainlike.recordings.published import CONDITIONS
from brainlike.stimuli.conditions import make_stimulus_id
from brainlike.studies.compare.robustness import JudgeRobustness
from brainlike.studies.compare.summarise import SummariseComparison
from brainlike.studies.compare.variants import MeasureVariants
from helpers import run_step

COMPARE = ("-s", ROOT / "Snakefile", "--cores", "1", "compare")


def test_amplitude_table_is_ranked_and_time_maps_are_skipped(empty_study):
    study, rng = empty_study("compare"), np.random.default_rng(0)
    trials = [
        (
            participant,
            make_stimulus_id(condition, n),
            "P1",
            2 * (condition == "noisy word") + rng.normal(),
        )
        for participant in "abcde"
        for condition in CONDITIONS
        for n in range(12)
    ]
    table = pd.DataFrame(trials, columns=["participant", "id", "component", "amplitude"])
    table.to_csv(study.directory / "trials.csv", index=False)
    study.configure(
        model={"pretrained": False},
        recordings={"table": "trials.csv"},
        compare={"variants": ["batch_norm"]},
    )
    study.snakemake(*COMPARE)

    ranks = read_table(study.results / "compare/ranking.tsv").query("fit == 'overall'")
    ranks = ranks.set_index("model")
    assert len(ranks) == 6 and ranks.loc["final", "flagged"]
    assert ranks.loc["pixel contrast", "low"] > 0.6 > ranks.loc["length", "high"]
    summary = read_table(study.results / "compare/summary.tsv").set_index(["method", "metric"])
    assert summary["value"]["final", "r"] == pytest.approx(ranks.loc["final", "r"])
    default, other = (
        read_table(study.results / f"models/final/{name}.tsv") for name in ("activity", "variants")
    )
    assert 0.5 < default["activity"].corr(other["batch_norm"]) < 0.9999
    page = (study.results / "compare/report.html").read_text()
    assert "a table of amplitudes has no times" in page and "two training seeds" in page


def test_the_release_and_its_checkpoint_need_no_participants(empty_study):
    study = empty_study("compare the release")
    study.configure(
        release={"recordings": True},
        model={"vocabulary": 300},
        networks={"authors": {"source": "osf/final"}},
        compare={"over_time": ["authors"]},
    )
    planned = study.snakemake(*COMPARE, "--dry-run")
    assert "models/authors/variants.tsv" in planned and "models/authors/patterns.npz" in planned
    assert "amplitudes.tsv" not in planned and "compare/rsa.tsv" in planned


def test_external_network_without_recordings_gets_a_robustness_table(tmp_path):
    def run_on_files(step, inputs, outputs, **settings):
        inputs = {"probes": []} | {name: [tmp_path / path] for name, path in inputs.items()}
        outputs = {name: [tmp_path / path] if path else [] for name, path in outputs.items()}
        run_step(step, settings, inputs, outputs)

    (tmp_path / "own.py").write_text(
        "from torch import nn\ndef net():\n    return nn.Sequential(nn.Identity())"
    )
    network = {"source": f"{tmp_path}/own.py:net", "layers": {"conv1": "0"}}
    network |= {"size": 8, "mean": [0], "sd": [1]}
    # Noisy words have the larger L2 norm, and the lower mean.
    images = np.full((5, 8, 8), 100, np.uint8)
    images[0] = 180 * (np.arange(8) % 2)
    np.savez(tmp_path / "images.npz", ids=CONDITIONS, images=images)
    write_table(pd.DataFrame({"id": CONDITIONS, "condition": CONDITIONS}), tmp_path / "stimuli.tsv")
    write_json(
        tmp_path / "design.json", {"conditions": CONDITIONS, "contrasts": [], "word_conditions": []}
    )
    stimulus_files = {"images": "images.npz", "stimuli": "stimuli.tsv"}
    options = {
        "network": network,
        "device": "cpu",
        "inference": {"seed": 0, "batch_norm": "running"},
    }
    variants = {"mean": {"seed": 0, "summary": "mean"}, "noise_seed": {"seed": 1}}
    measured = {"activity": "activity.tsv", "metrics": "metrics.json"}
    run_on_files(MeasureNetwork, stimulus_files, measured, name="own", **options)
    run_on_files(
        MeasureVariants, stimulus_files, {"variants": "variants.tsv"}, variants=variants, **options
    )
    run_on_files(
        MeasureKernels, stimulus_files, {"kernels": "kernels.npz"}, max_features=64, **options
    )
    assert np.load(tmp_path / "kernels.npz")["kernels"].shape == (1, 5, 5)

    study = {"named": {"illiterate": tmp_path.name}, "sweeps": {}, "missing": {}, "not_run": []}
    study |= {"calibrated": False, "seeds": {}, "trained": [], "tiny": False}
    study["statistics"] = {"alpha": 0.05, "min_accuracy": 0.9, "paired": False}
    run_on_files(
        JudgeRobustness,
        measured
        | {"design": "design.json", "untrained": "activity.tsv", "properties": "stimuli.tsv"},
        {"robustness": "robustness.tsv", "ranks": None},
        **study | {"variants": list(variants)},
    )
    row = read_table(tmp_path / "robustness.tsv").iloc[0]
    assert row[["verdict", *variants, "survives"]].tolist() == ["holds", "fails", "holds", "no"]
    written = {"summary": "summary.tsv", "about": "about.json", "claims": "claims.tsv"}
    run_on_files(
        SummariseComparison,
        {"robustness": "robustness.tsv"},
        written,
        alpha=0.05,
        covariates=[],
        skipped_figures=[],
        left_out={},
        tiny=False,
    )
    assert read_table(tmp_path / "summary.tsv").set_index("metric")["value"]["change"] == 1
