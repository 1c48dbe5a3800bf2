import json
import subprocess
import sys

import numpy as np
import pandas as pd

from brainlike.core.schema import select_fields, serialize
from brainlike.core.tables import read_table
from brainlike.locations import ROOT
from brainlike.registry import load_config
from brainlike.studies.trace.fit import FitTraceMethods
from brainlike.studies.trace.prepare import read_public_dataset
from brainlike.studies.trace.samples import save_samples
from brainlike.studies.trace.settings import TraceSweepConfig
from brainlike.studies.trace.sweeps import TraceSweep
from helpers import run_step


def test_target_runs_on_digits_and_custom_data(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(96) % 3
    values = rng.normal(size=(96, 20)) + 2 * rng.normal(size=(3, 20))[labels]
    np.save(tmp_path / "sub-01.npy", values * 1e-12)
    table = pd.DataFrame({"Condition": np.array(["null", "$a$", "007"])[labels]})
    table.assign(run=np.arange(96) // 24).to_csv(tmp_path / "labels.csv", sep=";", index=False)
    custom = {"samples": "sub-{participant}.npy", "labels": "labels.csv"}
    custom |= {"columns": {"label": "condition"}}
    (tmp_path / "config.yaml").write_text(json.dumps({"trace": {"own": {"simulated": custom}}}))
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "1", "trace"]
    process = subprocess.run(
        [*command, "--config", "scale=tiny"], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr

    results = tmp_path / "results" / "tiny"
    summary = read_table(results / "trace" / "summary.tsv")
    value = summary.set_index(["dataset", "method", "metric"])["value"]
    assert len(value) == 2 * 2 * (4 * 4 + 2) and value.notna().all()
    assert value["digits", "input", "reconstruction_accuracy"] > 0.9
    assert value["simulated", "TRACE", "bottleneck_accuracy"] > 0.9
    assert set(read_table(results / "trace" / "scores.tsv")["participant"].dropna()) == {"01"}
    claims = read_table(results / "trace" / "claims.tsv")
    assert claims.groupby("data").size().to_dict() == {"digits": 10, "simulated": 6}
    html = (results / "trace" / "report.html").read_text("utf-8")
    assert html.count("data:image/png") == 5 and "simulated is simulated" in html


def test_extended_sweep_reuses_cached_fits(tmp_path, monkeypatch):
    save_samples(read_public_dataset("digits", {}, 2, 0)[0], tmp_path / "samples.npz")
    design = serialize(
        select_fields(TraceSweepConfig, load_config({"scale": "tiny"}).trace, bottlenecks=[2])
    )
    outputs = {"scores": [tmp_path / "scores.tsv"], "examples": [tmp_path / "examples.npz"]}
    scored, score = [], TraceSweep.score
    monkeypatch.setattr(TraceSweep, "score", lambda *args: scored.append(args[1]) or score(*args))

    def run_sweep(**overrides):
        scored.clear()
        settings = {"design": design | overrides, "seed": 0, "device": "cpu"}
        inputs = {"samples": [tmp_path / "samples.npz"]}
        run_step(FitTraceMethods, settings | {"store": tmp_path}, inputs, outputs)
        return read_table(tmp_path / "scores.tsv").set_index(["method", "bottleneck"])

    first = run_sweep()
    pd.testing.assert_frame_equal(run_sweep(bottlenecks=[2, 3]).drop(3, level=1), first)
    assert [fit.bottleneck for fit in scored] == [3] * 4
    changed = (run_sweep(kl_weight=5.0) != first)["specificity"]
    assert set(changed[changed].index) == {("VAE", 2)}
