from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import requests

from brainlike.core.errors import InputError
from brainlike.core.files import read_json
from brainlike.core.tables import read_table, write_table
from brainlike.registry import load_config, make_plan
from brainlike.studies.story.prepare import FetchAalAtlas
from brainlike.studies.story.representations import MEMORY, METHODS, STATES_FORMAT
from brainlike.studies.story.scans import read_scans
from brainlike.studies.story.score import ScoreStory
from brainlike.studies.story.validation import read_common_timing, read_story
from helpers import build_study_plan, get_config_errors, run_step

TABLES = {"scans": "s{participant}.csv", "regions": ["007", "b"], "repetition_time": 2}
NIFTI = {"scans": "{participant}.nii", "atlas": None}
WEHBE = {"scans": "subject_{participant}.mat", "words": None}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, simulation):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.txt").write_text(simulation.book)
    simulation.words.to_csv("words.csv", index=False)
    for name in ("01", "02", "03"):
        simulate_regions(simulation, int(name)).to_csv(f"s{name}.csv", index=False)


def simulate_regions(simulation, seed):
    values = np.random.default_rng(seed).normal(size=(simulation.scans[0].shape[3], 2))
    return pd.DataFrame(values, columns=["007", "b"])


def build_config(story_config, **overrides):
    return {"story": {"book": "book.txt", "words": "words.csv"} | story_config | overrides}


def save_series(simulation, path, repetition_time=2000, unit="msec"):
    image = nib.Nifti1Image(simulation.scans[0], simulation.affine)
    image.header.set_xyzt_units("mm", unit)
    image.header.set_zooms((8, 8, 8, repetition_time))
    image.to_filename(path)


def run_scoring(config):
    """Run the scoring step with a single feature that indicates the word "ship"."""
    assert get_config_errors(config) == []
    source = make_plan(config).studies["story"].files
    words, _ = read_story(Path(source.words), source.columns)
    write_table(words, "words.tsv")
    ship = words["word"].str.contains("ship").to_numpy(float)[:, None]
    np.savez("0.npz", format=STATES_FORMAT, **{f"{method}@4": ship for method in METHODS[:-1]})
    mapping = replace(load_config(config).story.mapping, shifts=5)
    outputs = ("scores", "regions", "nulls", "exclusions", "controls", "counts", "maps")
    run_step(
        ScoreStory,
        {"source": source, "mapping": mapping, "window": 4, "seed": 0},
        {"words": ["words.tsv"], "states": ["0.npz"]},
        {name: [name] for name in outputs},
    )


def test_wehbe_format_recovers_simulated_region(write_wehbe, tmp_path):
    write_wehbe("subject_1.mat")
    run_scoring(build_config(WEHBE))
    actual = read_table("regions").set_index(["method", "region"]).loc[MEMORY]
    assert actual["targets"].to_dict() == {"Temporal_Mid_L": 12, "Temporal_Mid_R": 6}
    assert actual["r"]["Temporal_Mid_L"] > 0.6 > 0.15 > actual["r"]["Temporal_Mid_R"]
    volume = nib.load("maps/1/r_LSTM_memory.nii.gz").get_fdata()
    assert (volume.ravel() > 0.4).tolist() == [True, False, False, True] * 6
    # In each run, from 12 s after the first word to the last word's end: 32 to 200 s.
    assert read_json(tmp_path / "counts")["scored"] == 2 * 85


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"data": np.ones((200, 24))}, "`data` has 200 scans, but `time` has 210"),
        ({"data": np.ones((210, 20))}, "`data` has 20 voxels"),
        ({"time": None}, "`time` is missing"),
        ({"words": None}, "`words` is missing"),
    ],
)
def test_invalid_wehbe_file_is_reported(write_wehbe, overrides, message):
    write_wehbe("subject_1.mat")
    write_wehbe("subject_2.mat", **overrides)
    (error,) = get_config_errors(build_config(WEHBE))
    assert error.startswith("subject_2.mat")
    assert message in error


def test_constant_participants_and_regions_are_excluded(simulation):
    (0 * simulate_regions(simulation, 0)).to_csv("s04.csv", index=False)
    simulate_regions(simulation, 0).assign(b=7).to_csv("s05.csv", index=False)
    run_scoring(build_config(TABLES))
    assert read_table("exclusions").to_numpy().tolist() == [
        ["04", "everything", 2, "constant"],
        ["05", "b", 1, "constant"],
    ]
    assert set(read_table("scores")["participant"]) == {"01", "02", "03", "05"}
    assert set(read_table("regions")["region"]) == {"007", "b"}
    assert read_table("controls")["value"].notna().all()


def test_constant_and_missing_voxels_are_counted(simulation):
    series = simulation.scans[0].copy()
    series[4, 4, 3, 50] = np.nan
    nib.Nifti1Image(series, simulation.affine).to_filename("a.nii")
    run_scoring(build_config(NIFTI, repetition_time=2))
    counts = read_table("exclusions").set_index("reason")["targets"].to_dict()
    assert counts == {"missing values": 1, "constant": (simulation.atlas == 0).sum()}
    assert np.isfinite(nib.load("maps/a/r_word_rate.nii.gz").get_fdata()).all()


def test_atlas_resampling_preserves_hemispheres(simulation, tmp_path):
    save_series(simulation, "a.nii")
    nib.Nifti1Image(simulation.atlas, simulation.affine).slicer[::-1].to_filename("atlas.nii.gz")
    (tmp_path / "names.txt").write_text("1 left 2001\n2 right 2002\n\n")
    source = build_study_plan(
        "story", build_config(NIFTI, atlas="atlas.nii.gz", atlas_labels="names.txt")
    ).files
    scans = read_scans(tmp_path / "a.nii", source)
    np.testing.assert_array_equal(
        scans.values[:, scans.regions == "left"].T, simulation.scans[0][simulation.atlas == 1]
    )
    assert read_common_timing(source).repetition_time == 2


def test_all_errors_are_reported_together(simulation, tmp_path):
    simulate_regions(simulation, 0)[:-1].to_csv("s01.csv", index=False)
    simulate_regions(simulation, 0).astype(object).assign(
        b=lambda t: t["b"].where(t.index != 3, "?")
    ).to_csv("s04.csv")
    (tmp_path / "book.txt").write_text("too short")
    actual = "\n".join(get_config_errors(build_config(TABLES)))
    count = simulation.scans[0].shape[3]
    assert f"s01.csv: has {count - 1} scans" in actual
    assert "s04.csv, row 5: b '?'" in actual
    assert "book.txt: has 2 words" in actual


@pytest.mark.parametrize(
    ("story_config", "message"),
    [
        (TABLES | {"repetition_time": 0.5}, "overlap too little"),
        (TABLES | {"repetition_time": None}, "story.repetition_time: missing"),
        (TABLES | {"regions": []}, "story.regions"),
        (TABLES | {"scans": "none/{participant}.csv"}, "no file matches"),
        (TABLES | {"book": None}, "story.book: missing"),
        (TABLES | {"mapping": {"folds": 100}}, "too few for 100 folds"),
        (TABLES | {"shown": "9"}, "use one of 01, 02, 03"),
        ({"words": None}, "story.book: needs `story.scans`"),
        (NIFTI, "Set story.repetition_time"),
        (NIFTI | {"atlas": "a.nii", "atlas_labels": "book.txt"}, "needs 3 dimensions"),
    ],
)
def test_invalid_settings_are_reported(simulation, story_config, message):
    save_series(simulation, "a.nii", 1, "unknown")
    assert message in "\n".join(get_config_errors(build_config(story_config)))


def test_atlas_download_error_names_target_directory(monkeypatch):
    def raise_connection_error(**_):
        raise requests.ConnectionError("no network")

    monkeypatch.setattr("brainlike.studies.story.prepare.fetch_atlas_aal", raise_connection_error)
    with pytest.raises(InputError, match="data/aal_SPM12/aal/atlas"):
        run_step(FetchAalAtlas, {"data_dir": "data"}, {}, {})
