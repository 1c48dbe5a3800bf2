"""The same trials give the same amplitudes in every file format."""

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from scipy import io

from brainlike.core.user_tables import read_user_table

IDS = [str(n) for n in (3, 1, 12, 2, 10, 4, 5, 11, 6, 7, 9, 8)]
TIMES = np.arange(-2, 9) / 20
TRIALS = 1e-6 * np.array(IDS, float)[:, None, None] * np.ones((2, 1)) * (TIMES > 0)
INFO = mne.create_info(["Cz", "Pz"], 20, "eeg")
N400 = {"window": [0.1, 0.3], "channels": ["Cz", "Pz"]}


def make_epochs(**options):
    events = np.array([[20 * n + 20, 0, int(name)] for n, name in enumerate(IDS)])
    return mne.EpochsArray(TRIALS, INFO, events, TIMES[0], {n: int(n) for n in IDS}, **options)


def write_eeglab(directory):
    make_epochs().export(directory / "s1.set")
    return {"epochs": "{participant}.set", "ids_from": "event names"}


def write_fieldtrip(directory):
    trials, times = np.empty((2, len(IDS)), object)
    for n, trial in enumerate(TRIALS):
        trials[n], times[n] = trial, TIMES
    data = {"label": np.array(INFO.ch_names, object), "trial": trials, "time": times, "fsample": 20}
    io.savemat(directory / "s1.mat", {"data": data | {"trialinfo": np.array(IDS, float)[:, None]}})
    return {"epochs": "{participant}.mat", "columns": {"id": "trialinfo1"}}


def write_bids_epochs(directory):
    event_ids = ["99", *IDS]  # the first event was dropped
    events = np.array([[20 * n, 0, 1] for n in range(len(event_ids))])
    epochs = mne.EpochsArray(np.concatenate([TRIALS[:1], TRIALS]), INFO, events, TIMES[0]).drop([0])
    epochs.save(directory / "sub-1_task-read_proc-clean_epo.fif")
    pd.DataFrame({"onset": range(13), "id": event_ids}).to_csv(
        directory / "sub-1_task-read_events.tsv", sep="\t", index=False
    )
    return {"epochs": "sub-{participant}_task-read_proc-clean_epo.fif"}


def write_bids_continuous(directory):
    signal = np.hstack(
        [np.zeros((2, 9)), *np.pad(TRIALS, [(0, 0), (0, 0), (9, 0)]), np.zeros((2, 30))]
    )
    raw = mne.io.RawArray(signal, INFO).set_annotations(mne.Annotations(np.arange(12) + 1, 0, IDS))
    path = mne_bids.BIDSPath(subject="1", task="read", datatype="eeg", root=directory)
    mne_bids.write_raw_bids(raw, path, format="EEGLAB", allow_preload=True)
    pattern = "sub-{participant}/eeg/sub-{participant}_task-read_eeg.set"
    return {"epochs": pattern, "columns": {"id": "trial_type"}, "epoch_window": [-0.1, 0.4]}


def write_sample_table(directory):
    rows = pd.DataFrame(1e6 * TRIALS[:, 0], columns=TIMES).assign(id=IDS, bad=0)
    rows = pd.concat([rows, (9 * rows[TIMES][:1]).assign(id="3", bad=1)])
    rows.to_csv(directory / "s1.csv", index=False)
    return {
        "epochs": "{participant}.csv",
        "reject": {"bad": 1},
        "components": {"N400": {"window": [0.1, 0.3]}},
    }


def write_joint_table_in_milliseconds(directory):
    rows = pd.DataFrame(1e6 * TRIALS[:, 0], columns=[f"{t * 1000:.0f} ms" for t in TIMES]).assign(
        id=IDS
    )
    both = pd.concat([rows.assign(participant="a"), rows[::-1].assign(participant="b")])
    both.to_csv(directory / "all.csv", index=False, sep=";", decimal=",")
    return {"epochs": "all.csv", "components": {"N400": {"window": [0.1, 0.3]}}}


@pytest.mark.parametrize(
    "write",
    [
        write_eeglab,
        write_fieldtrip,
        write_bids_epochs,
        write_bids_continuous,
        write_sample_table,
        write_joint_table_in_milliseconds,
    ],
)
def test_each_format_gives_the_same_amplitudes(make_study, tmp_path, write):
    options = {"components": {"N400": N400}} | write(tmp_path)
    study = make_study(tmp_path, dict.fromkeys(IDS, "all"))
    assert (
        study.configure(**options | {"epochs": f"{tmp_path}/{options['epochs']}"}).validate() == []
    )
    actual = study.summarise().set_index("id")
    expected = (np.array(IDS, float) - 6.5) / np.arange(12).std()
    assert actual["amplitude"][IDS].tolist() == pytest.approx(expected, abs=1e-4)
    assert set(actual["n"]) == {2 if write is write_joint_table_in_milliseconds else 1}
    course = study.read_table("time_courses").set_index("time")
    assert course["amplitude"][[0, 0.05]].tolist() == pytest.approx([0, 6.5], abs=1e-3)


def test_metadata_of_all_participants_is_read_as_one_table(tmp_path):
    metadata = pd.DataFrame({"Word": [f"w{n}" for n in IDS], "FAS": [np.nan, *[0.5] * 11]})
    make_epochs(metadata=metadata)[:1].save(tmp_path / "a-epo.fif")
    make_epochs(metadata=metadata)[1:2].save(tmp_path / "b-epo.fif")
    actual = read_user_table(tmp_path / "{participant}-epo.fif", ["word", "event", "fas"])
    assert actual.to_numpy().tolist() == [["w3", "3", ""], ["w1", "1", "0.5"]]
