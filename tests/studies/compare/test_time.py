import mne
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from brainlike.core.files import write_json
from brainlike.core.tables import read_table, write_table
from brainlike.recordings.published import CONDITIONS
from brainlike.recordings.sources import SourceEstimates, save_sources
from brainlike.recordings.time_courses import TrialTimeCourses, save_time_courses
from brainlike.scoring.rsa import compute_rsa_time_map
from brainlike.scoring.time_maps import ParticipantData, build_cluster_table, correlate_over_time
from brainlike.studies.compare.figures import DrawComparison
from brainlike.studies.compare.over_time import ComparePatterns, CorrelateOverTime
from helpers import STYLE, run_step

IDS, TIMES = np.array([f"{n:03}" for n in range(100)]), np.arange(21) / 100
STIMULI = pd.DataFrame({"condition": np.repeat(sorted(CONDITIONS), 20), "id": IDS})
DESIGN = {"conditions": [], "contrasts": [], "word_conditions": []}
LATE = TIMES > 0.125
CLUSTER_SETTINGS = {"permutations": 128, "seed": 0}


def run_map_step(step, directory, inputs, outputs=("maps",), **settings):
    files = {name: [directory / f"out.{'tsv' if name == 'maps' else name}"] for name in outputs}
    inputs = {name: [directory / path] for name, path in inputs.items()}
    run_step(step, {"time_step": 0.04} | CLUSTER_SETTINGS | settings, inputs, files)
    return read_table(directory / "out.tsv")


def assert_late_cluster(table):
    cluster = table[table["p"] < 0.05]
    assert set(cluster["layer"]) == {"fc"} and cluster["time"].min() > 0.11
    return cluster["r"]


@pytest.mark.parametrize("data", ["user", "osf"])
def test_simulated_effect_is_detected_in_its_layer_and_time(tmp_path, data):
    rng = np.random.default_rng(0)
    layers = {"conv": rng.normal(size=100), "fc": rng.normal(size=100), "flat": np.nan}
    activity = pd.concat(STIMULI.assign(layer=name, activity=v) for name, v in layers.items())
    write_table(activity, tmp_path / "activity.tsv")
    component = {
        "name": "N400m",
        "sign": -1,
        "primary": True,
        "window": [0.12, 0.2],
        "hemisphere": None,
    }
    write_json(
        tmp_path / "about.json", {"data": data, "participants": 8, "components": [component]}
    )
    inputs = {"about": "about.json", "activity": "activity.tsv"}
    order = rng.permutation(100)
    courses = np.outer(layers["fc"], LATE)[order] + rng.normal(size=(8, 100, 21))
    if data == "user":
        for n, trials in enumerate(courses):
            ids = np.where(np.arange(100) == n, "filler", IDS[order])
            save_time_courses(
                tmp_path / f"{n}.npz", TrialTimeCourses(str(n), "N400m", "", ids, TIMES, trials)
            )
        inputs["courses"] = "."
    else:
        listed = STIMULI.iloc[order].set_axis(["type", "tif_file"], axis=1).assign(text="A")
        listed.to_csv(tmp_path / "stimuli.csv")
        np.savez(tmp_path / "courses.npz", times=TIMES, LeftTemp3=courses[0])
        inputs |= {"stimuli": "stimuli.csv", "time_courses": "courses.npz"}
    table = run_map_step(CorrelateOverTime, tmp_path, inputs, design=DESIGN)
    assert assert_late_cluster(table).max() < -0.5

    inputs = {"about": "about.json", "table": "out.tsv"}
    drawn = run_map_step(
        DrawComparison,
        tmp_path,
        inputs,
        ("png", "pdf", "tsv"),
        view="time",
        alpha=0.05,
        style=STYLE,
    )
    pd.testing.assert_frame_equal(drawn, table)


def test_shared_stimulus_noise_gives_no_cluster():
    rng, rejections = np.random.default_rng(0), []
    for _ in range(30):
        layers = pd.DataFrame({"fc": rng.normal(size=100)}, pd.MultiIndex.from_frame(STIMULI))
        values = rng.normal(0, 3, (100, 1)) + rng.normal(size=(8, 100, 21))
        time_map = correlate_over_time(layers, [ParticipantData(IDS, trials) for trials in values])
        rejections.append(
            build_cluster_table(time_map, ["fc"], TIMES, **CLUSTER_SETTINGS)["p"].min() < 0.05
        )
    assert time_map.by_participant[0, 0, 3] == pytest.approx(
        stats.pearsonr(layers["fc"], values[0, :, 3])[0]
    )
    assert sum(rejections) <= 3


def test_rsa_time_map_matches_scipy():
    rng = np.random.default_rng(0)
    units, brain = (stats.zscore(rng.normal(size=(100, width))) for width in (7, 5))
    participant = ParticipantData(
        IDS[::-1], 1e-12 * brain[::-1, :, None] * np.arange(1, 6)[:, None]
    )
    time_map = compute_rsa_time_map(IDS, [units @ units.T], [participant])
    expected = stats.spearmanr(pdist(units, "cosine"), pdist(brain, "cosine")).statistic
    assert time_map.by_participant.item() == pytest.approx(expected)


@pytest.mark.parametrize("data", ["user", "osf"])
def test_simulated_geometry_is_detected_in_sensors_or_sources(tmp_path, data):
    rng = np.random.default_rng(0)
    units = stats.zscore(rng.normal(size=(3, 100, 4)), axis=1) * [[[1]], [[1]], [[0]]]
    layers = dict(zip(["conv", "fc", "flat"], units[:, ::-1], strict=True))
    np.savez(tmp_path / "k.npz", ids=IDS[::-1], **layers)
    write_table(STIMULI, tmp_path / "stimuli.tsv")
    inputs = {"stimuli": "stimuli.tsv", "patterns": "k.npz"}
    patterns = units[1][..., None] * LATE + rng.normal(size=(7, 100, 4, 21))
    access = {"epochs": f"{tmp_path}/{{participant}}-epo.fif", "participants": list("abcdefg")}
    access |= {"forward": None, "ids_from": "metadata", "id": ["id"], "subjects_dir": None}
    if data == "user":
        info = mne.create_info(4, 100, ["eeg", "eeg", "mag", "grad"])
        for name, trials in zip(access["participants"], patterns, strict=True):
            epochs = mne.EpochsArray(trials, info, metadata=STIMULI, verbose="error")
            epochs[1:].save(tmp_path / f"{name}-epo.fif", verbose="error")
    else:
        save_sources(tmp_path / "s.npz", SourceEstimates(IDS, TIMES, [0, 1], [0, 1], patterns[0]))
        inputs["sources"] = "s.npz"
    table = run_map_step(
        ComparePatterns,
        tmp_path,
        inputs,
        access=access,
        max_stimulus_count=100,
        data=data,
        design=DESIGN,
    )
    assert assert_late_cluster(table).min() > 0.1
