"""Run the commands and the config of docs/own-study.md from an installed wheel."""

import os
import re
import sys
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import yaml
from wordfreq import top_n_list

from brainlike.core.tables import read_table
from brainlike.locations import ROOT

GUIDE = (ROOT / "docs" / "own-study.md").read_text()


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.S)


def write_epochs(path):
    """Write epochs in the guide's layout, with a posterior N400 that scales with FAS."""
    rng, names = np.random.default_rng(0), ["Fp1", "Fp2", "F7", "F8", "Cz", "Pz", "CP1", "CP2"]
    words = [word for word in top_n_list("nl", 900) if len(word) == 6 and word.isalpha()][:50]
    strength = np.append(rng.uniform(0.2, 1, 25), np.zeros(25))
    data = rng.normal(size=(50, 8, 40))
    data[:, 4:, 25:36] += 3 * strength[:, None, None]
    events = np.column_stack([100 * np.arange(50), np.zeros(50, int), 1 + (strength == 0)])
    metadata = pd.DataFrame({"cue": words[::-1], "association": words, "FAS": strength})
    info, codes = mne.create_info(names, 50, "eeg"), {"related": 1, "unrelated": 2}
    mne.EpochsArray(1e-6 * data, info, events, -0.2, codes, metadata=metadata).save(path)


@pytest.fixture(scope="module")
def study(empty_study, tmp_path_factory):
    study, site = empty_study("guide"), tmp_path_factory.mktemp("site")
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    study.run(sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT)
    programs = [site / "bin", Path(sys.executable).parent, study.env["PATH"]]
    study.env |= {"PYTHONPATH": str(site), "PATH": os.pathsep.join(map(str, programs))}
    print_root = "from brainlike.locations import ROOT; print(ROOT)"
    assert study.run("python", "-c", print_root).startswith(str(site))

    init_commands, run_commands = find_code_blocks("sh")
    study.directory = Path(study.run("bash", "-ec", f"{init_commands}pwd").splitlines()[-1])
    write_epochs(study.directory / "subject04-epo.fif")
    config = yaml.safe_load(find_code_blocks("yaml")[0])
    del config["predictors"]["gpt2"]  # a download
    (study.directory / "config.yaml").write_text(yaml.safe_dump(config | {"scale": "tiny"}))
    study.output = study.run("bash", "-ec", run_commands)
    return study


def test_output_is_short_and_ends_with_the_conclusion(study):
    assert len(study.output.splitlines()) < 45 and "Trials: 50" in study.output
    assert "N400 is predicted by association (r = −0.9" in study.output
    assert study.output.endswith("Report: results/tiny/report.html\n")


def list_figures(study):
    return {path.stem for path in study.results.glob("figures/*.png")}


def read_verdicts(study):
    return read_table(study.results / "claims.tsv").set_index("claim")["verdict"]


def test_report_describes_the_users_study(study):
    assert list_figures(study) == {"preview", "ranking", "regression", "sensors", "figure1"}
    assert read_verdicts(study)["association follows N400 beyond the covariates"] == "holds"
    page = (study.results / "report.html").read_text().partition('<h2 id="provenance">')[0]
    text = re.sub(r"<img.*?>", "", page)
    assert "N400 falls with association" in text and "3 participants in each condition" in text
    assert not re.findall("N400m|reader|canvas|source estimate|Figure \\d", text)


def test_nothing_is_trained_or_rendered(study):
    for name in ("store", "pretraining", "stimuli/lexicon.tsv", "stimuli/fonts", "stimuli/images"):
        assert not (study.results / name).exists()


def test_simulated_effect_is_found_at_its_sensors_and_times(study):
    maps = read_table(study.results / "fits/sensors.tsv").query("model == 'association (FAS)'")
    effect_mask = maps["channel"].isin(["Cz", "Pz", "CP1", "CP2"]) & maps["time"].between(
        0.28, 0.52
    )
    assert (maps["p"][effect_mask] < 0.05).mean() > 0.8 and (
        maps["p"][~effect_mask] < 0.05
    ).mean() < 0.02
    assert maps["r"][effect_mask].mean() > 0.5


def test_one_more_line_adds_a_reader(study):
    with (study.directory / "config.yaml").open("a") as file:
        file.write(find_code_blocks("yaml")[1])
    study.run("snakemake", "--cores", "2", "quickstart")
    assert list_figures(study) >= {"ranking", "depth", "sensors", "figure1", "figure3", "figure6"}
    assert (
        read_verdicts(study)["final follows N400"] == "not testable"
    )  # it cannot read at this scale
    page = (study.results / "report.html").read_text()
    assert "N400m" not in re.sub(r"<img.*?>", "", page).partition('<h2 id="provenance">')[0]


def test_failed_job_shows_its_cause_without_a_traceback(study):
    (study.results / "figures/ranking.png").unlink()
    (study.results / "fits/ranking.tsv").write_text("")
    output = study.run("snakemake", "--cores", "1", "ranking", expect_failure=True)
    assert (
        "draw_ranking failed. " in output and "No columns" in output and "Traceback" not in output
    )
