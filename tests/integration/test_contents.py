"""Results depend on the content of user files, and stale outputs are archived."""

import os
import re

import pytest

from brainlike.core.tables import read_table
from brainlike.planning.stamps import to_stamps

RESPONSES = "results/tiny/recordings/responses.tsv"
CONTRASTS = "results/tiny/recordings/contrasts.tsv"


def write_trials(path, amplitudes):
    rows = "".join(f"s,{n},N400,{value}\n" for n, value in enumerate(amplitudes))
    path.write_text(f"participant,id,component,amplitude\n{rows}")
    os.utime(path, (10**9, 10**9))


def test_content_change_with_same_size_and_mtime_reruns(new_study):
    study = new_study("contents")
    trials = study.directory / "trials {x}.csv"
    (study.directory / "stimuli.csv").write_text(
        "id,text,condition\n0,talo,a\n1,auto,b\n2,puku,b\n"
    )
    study.configure(stimuli={"table": "stimuli.csv"}, recordings={"table": trials.name})
    write_trials(trials, [1, 2, 3])
    study.snakemake("--cores", "1", CONTRASTS)
    (study.results / "recordings/notes.txt").write_text("mine")

    trials.touch()
    assert "Nothing to be done" in study.snakemake("--dry-run", CONTRASTS)
    write_trials(trials, [3, 2, 1])
    study.snakemake("--cores", "1", RESPONSES)
    assert read_table(study.directory / RESPONSES)["amplitude"].tolist() == pytest.approx(
        [1.5**0.5, 0, -(1.5**0.5)]
    )
    (archived,) = (path for path in study.results.glob("earlier/**/*") if path.is_file())
    assert archived.name == "contrasts.tsv" and not (study.directory / CONTRASTS).exists()
    assert (study.results / "recordings/notes.txt").exists()

    before = (study.directory / RESPONSES).read_text()
    trials.write_text(
        "PARTICIPANT;ID;COMPONENT;AMPLITUDE\ns;2;N400;1,0\ns;0;N400;3,0\ns;1;N400;2,0"
    )
    study.snakemake("--cores", "1", RESPONSES)
    assert (study.directory / RESPONSES).read_text() == before


@pytest.mark.parametrize("paths", [["pictures"], ["pictures/a.png", "pictures/b.png"]])
def test_swapping_file_names_changes_stamp(tmp_path, monkeypatch, paths):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pictures").mkdir()
    a, b, temporary = (tmp_path / "pictures" / f"{name}.png" for name in "abc")
    a.write_text("1"), b.write_text("2")
    before = to_stamps(paths)
    a.rename(temporary), b.rename(a), temporary.rename(b)
    assert to_stamps(paths) != before


def test_each_job_finds_its_stamp(new_study):
    study = new_study("stamps")
    (study.directory / "stimuli.csv").write_text("id,text\n0,talo\n1,auto\n2,puku\n")
    for name in "ab":
        (study.directory / f"{name}.csv").write_text("id,x\n0,1\n1,2\n2,3\n")
    predictors = {name: {"table": f"{name}.csv"} for name in "ab"}
    study.configure(stimuli={"table": "stimuli.csv"}, predictors=predictors)
    targets = (f"results/tiny/models/{name}/activity.tsv" for name in "ab")
    assert re.search(r"read_predictor +2", study.snakemake("--dry-run", *targets))
