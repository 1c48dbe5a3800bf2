import mne
import numpy as np
import pandas as pd
import pytest

from brainlike.core.errors import InputError
from brainlike.core.files import read_json
from brainlike.planning.recordings import get_recording_availability
from brainlike.recordings.formats import read_epochs
from brainlike.recordings.identity import get_trial_ids
from brainlike.recordings.participants import check_sessions, find_participants
from brainlike.registry import load_config

VOLTS = {"007": 1e-6, "NA": 1e-6, "10": 3e-6, "2": 3e-6, "filler": 90e-6}
N400 = {"window": [0.3, 0.5], "channels": ["Cz", "Pz"]}


def make_epochs(ids, sampling_rate=100, types="eeg", bads=()):
    times = np.arange(-0.1 * sampling_rate, 0.7 * sampling_rate) / sampling_rate
    info = mne.create_info(["Cz", "Pz", "Fz"], sampling_rate, types)
    info["bads"] = list(bads)
    data = np.random.default_rng(0).normal(0, 1e-4, (len(ids), 3, len(times)))
    good = [i for i, name in enumerate(["Cz", "Pz"]) if name not in bads]
    data[:, good] = np.multiply.outer([VOLTS[i] for i in ids], (times > 0.25) * 1.0)[:, None]
    metadata = pd.DataFrame({"id": ids})
    return mne.EpochsArray(data, info, tmin=times[0], metadata=metadata, verbose="error")


def configure_epochs(study, participants, **components):
    for name, epochs in participants.items():
        epochs.save(study.directory / f"{name}-epo.fif", verbose="error")
    return study.configure(
        epochs=f"{study.directory}/{{participant}}-epo.fif", components=components
    )


def test_amplitudes_with_rejections_repeats_fillers_bad_channels_and_mixed_rates(study):
    rejected = make_epochs(["2", "filler", "10", "NA", "007", "2", "10"], 250, bads=["Pz"])
    participants = {
        "01": make_epochs(["007", "NA", "10", "2"]),
        "02": rejected.drop([0, 2], verbose="error"),
        "03": make_epochs(["007", "10", "10"], 50).drop_channels("Cz"),
        "04": make_epochs(["007", "2"], bads=["Cz", "Pz"]),
    }
    assert configure_epochs(study, participants, N400=N400).validate() == []
    responses = study.summarise().set_index("id")
    assert responses["amplitude"].to_dict() == pytest.approx({"007": -1, "NA": -1, "10": 1, "2": 1})
    assert responses["n"].to_dict() == {"007": 3, "NA": 2, "10": 3, "2": 2}
    courses = study.read_table("time_courses")
    assert set(courses["unit"]) == {"µV"}
    late = courses[courses["time"] > 0.3].groupby("condition")["amplitude"].mean()
    assert late.to_dict() == pytest.approx({"a": 1, "b": 3})


def test_gradiometers_of_opposite_sign_do_not_cancel(study):
    epochs = make_epochs(["007", "10"], types="grad")
    epochs.apply_function(np.negative, "Pz")
    assert configure_epochs(study, {"s": epochs}, M=N400).summarise()["amplitude"].tolist() == [
        -1,
        1,
    ]


def test_all_errors_are_reported_together(study):
    unlabelled = make_epochs(["007"])
    unlabelled.metadata = None
    participants = {"a": make_epochs(["007"], types=["mag", "grad", "eeg"]), "b": unlabelled}
    (study.directory / "c-epo.fif").write_text("not a FIF file")
    components = {
        "mixed": N400,
        "late": {"window": [0.6, 0.9], "channels": "Fzz"},
        "placeless": {"window": [0.1, 0.2]},
        "deep": {"window": [0.1, 0.2], "label": "none-lh.label"},
    }
    text = "\n".join(configure_epochs(study, participants, **components).validate())
    for expected in (
        "mixes grad and mag",
        "do not cover recordings.components.late.window",
        "no participant has 'Fzz'. Did you mean Fz?",
        "placeless: say where it is measured",
        "need `recordings.forward`",
        "b-epo.fif: its metadata has no column 'id'",
        "c-epo.fif: MNE cannot read it",
    ):
        assert expected in text


def test_missing_epochs_are_an_error(study):
    assert "no file matches" in configure_epochs(study, {}, N400=N400).validate()[0]


def test_ids_from_events_and_from_several_columns(study):
    events = np.array([[0, 0, 7], [9, 0, 3]])
    metadata = pd.DataFrame({"list": ["A", "B"], "item": [4, np.nan]})
    info = mne.create_info(1, 100, "eeg")
    epochs = mne.EpochsArray(
        np.ones((2, 1, 3)), info, events, 0, {"x": 3, "y": 7}, metadata=metadata
    )
    epochs.save(path := study.directory / "s-epo.fif")
    epochs = read_epochs(path, "s", study.source_config)
    assert get_trial_ids(epochs, "event codes", []).tolist() == ["7", "3"]
    assert get_trial_ids(epochs, "event names", []).tolist() == ["y", "x"]
    assert get_trial_ids(epochs, "metadata", ["list", "item"]).tolist() == ["A_4", ""]


def test_placeholder_may_occur_twice_in_a_path(tmp_path):
    for name in ("sub-01/sub-01_epo.fif", "sub-02/sub-03_epo.fif"):
        (tmp_path / "my [data]" / name).parent.mkdir(parents=True)
        (tmp_path / "my [data]" / name).touch()
    pattern = f"{tmp_path}/my [data]/sub-{{participant}}/sub-{{participant}}_epo.fif"
    assert find_participants(pattern) == ["01"]


def test_window_in_milliseconds_suggests_seconds():
    with pytest.raises(InputError, match=r"seconds are expected. Write \[0.3, 0.5\]"):
        load_config({"recordings": {"components": {"N400m": {"window": [300, 500]}}}})


def test_custom_stimuli_without_recordings_have_no_data():
    assert get_recording_availability(load_config({"stimuli": {"table": "mine.csv"}})).data is None


def test_original_triggers_are_ids_and_nan_and_artefacts_are_rejected(make_study, tmp_path):
    ids = [str(n) for n in range(1, 13)]
    codes = {name: code for code, name in enumerate(sorted(ids), 1)}  # as MNE numbers annotations
    trial_ids = [*ids, "1", "12"]
    data = np.array(trial_ids, float)[:, None, None] * np.ones((1, 2, 11))
    data[-2], data[-1, 1, 3] = 1e4, np.nan
    events = np.array([[20 * n, 0, codes[name]] for n, name in enumerate(trial_ids)])
    info = mne.create_info(["Cz", "Pz"], 10, "eeg")
    mne.EpochsArray(data, info, events, event_id=codes).save(tmp_path / "s-epo.fif")
    study = make_study(tmp_path, dict.fromkeys(ids, "a")).configure(
        epochs=str(tmp_path / "{participant}-epo.fif"),
        ids_from="event codes",
        components={"N400": {"window": [0.2, 0.5], "channels": ["Cz", "Pz"]}},
    )
    amplitudes = study.summarise().set_index("id")["amplitude"][ids]
    assert amplitudes.tolist() == pytest.approx((np.arange(1, 13) - 6.5) / np.arange(12).std())
    assert study.read_table("coverage")["rejected"].tolist() == [2]
    assert read_json(tmp_path / "about.json")["artefacts"] == 1


@pytest.mark.parametrize("second", ["1", "01_run-2", "01_ses-b"])
def test_participant_with_two_files_raises(tmp_path, second):
    for name in ("01", second):
        (tmp_path / f"sub-{name}-epo.fif").touch()
    with pytest.raises(InputError, match="are one person"):
        find_participants(f"{tmp_path}/sub-{{participant}}-epo.fif")


@pytest.mark.parametrize(
    ("names", "is_refused"),
    [
        ("s01_day1 s01_day2", True),
        ("day1_s01 day2_s01", True),
        ("s01 s01b s02", True),
        ("sub-01_1 sub-01_2", True),
        ("anna_pre anna_post bob_pre", True),
        ("01a 01b 02a 02b", True),
        ("101_1 101_2 102_1 102_2", True),
        ("anna_1 anna_2 bob_1 bob_2 eva_1 eva_2", True),
        ("pre_s01 post_s01", True),
        ("1_01 1_02 2_01 2_02", False),
        ("2023_01 2023_02 2023_03 2024_01", False),
        ("s01_day1 s02_day1", False),
        ("g1_s01 g1_s02 g2_s01 g2_s02", False),
        ("control_01 control_02 patient_01 patient_02", False),
        ("190312_AB 190312_CD 5f3a9c 5f3b1d", False),
        ("sub-01 sub-02 sub-10 sub_anna sub_bob", False),
        ("s01_f s02_m s03_f", False),
    ],
)
def test_sessions_are_not_counted_as_participants(names, is_refused):
    assert bool(check_sessions("files", names.split())) == is_refused


def test_similar_names_can_be_confirmed_as_distinct(study):
    participants = {name: make_epochs(["007", "NA", "10", "2"]) for name in ("s1_a", "s1_b")}
    (error,) = configure_epochs(study, participants, N400=N400).validate()
    assert "'s1_a' and 's1_b' look like two sessions" in error
    options = {"epochs": study.config.recordings.epochs, "components": {"N400": N400}}
    assert study.configure(**options, distinct_participants=True).validate() == []


@pytest.mark.parametrize("spelling", ["Cz-A1", "EEG Cz_LE"])
def test_two_spellings_of_a_channel_are_an_error(study, spelling):
    participants = {name: make_epochs(["007", "NA", "10", "2"]) for name in "ab"}
    participants["b"].rename_channels({"Cz": spelling})
    (error,) = configure_epochs(study, participants, N400=N400).validate()
    assert f"b-epo.fif: the channel {spelling!r} is 'Cz' in" in error


def test_check_lists_absent_channels(study):
    participants = {name: make_epochs(["007", "NA", "10", "2"]) for name in "ab"}
    participants["b"].drop_channels("Cz")
    assert configure_epochs(study, participants, N400=N400).validate() == []
    assert "Component N400: b has no good Cz." in study.notes
