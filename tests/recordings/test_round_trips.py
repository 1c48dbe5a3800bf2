"""Item means do not depend on the order, the completeness or the labels of a file's trials."""

import tempfile
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from brainlike.core.errors import InputError
from brainlike.recordings.checks import check_epochs
from brainlike.recordings.epochs import Recording, average_repeats
from brainlike.recordings.settings import EpochsConfig
from brainlike.recordings.table import read_trials
from brainlike.registry import load_config

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # MNE's, on unordered events
RATE = 20
TIMES = np.arange(-2, 9) / RATE
INFO = mne.create_info(["Cz", "Pz"], RATE, "eeg")


def make_trials(ids, order=None, marked=()):
    """Return the presented trials and the saved ones. A trial evokes its id in microvolts."""
    rng = np.random.default_rng(len(ids))
    presented = pd.DataFrame({"id": ids, "sample": rng.integers(30, 50, len(ids)).cumsum()})
    presented["is_marked"] = presented.index.isin(marked)
    presented["value"] = presented["id"] + 1000 * presented["is_marked"]
    return presented, presented if order is None else presented.iloc[order]


def make_microvolts(trials):
    return trials["value"].to_numpy(float)[:, None, None] * np.ones((2, 1)) * (TIMES > 0)


def make_epochs(trials, names):
    event_id = {name: code for code, name in enumerate(sorted(set(names)), 1)}
    events = np.column_stack([trials["sample"], 0 * trials["sample"], [*map(event_id.get, names)]])
    return mne.EpochsArray(1e-6 * make_microvolts(trials), INFO, events, TIMES[0], event_id)


def write_events_file(path, presented):
    """Write a stimulus row and a response row, with the same id, for each trial."""
    stimuli = presented.assign(onset=presented["sample"] / RATE, duration=0, trial_type="word")
    responses = stimuli.assign(onset=stimuli["onset"] + 0.6, trial_type="key")
    table = pd.concat([stimuli, responses]).sort_values("onset")
    table[["onset", "duration", "trial_type", "id", "is_marked"]].to_csv(
        path, sep="\t", index=False
    )


def write_fif_metadata(directory, presented, saved):
    epochs = make_epochs(saved, ["word"] * len(saved))
    epochs.metadata = saved[["id", "is_marked"]]
    epochs.save(directory / "s-epo.fif")
    return "s-epo.fif", {"reject": {"is_marked": ["1"]}}


def write_fif_markers(directory, presented, saved):
    saved = saved[~saved["is_marked"]]
    make_epochs(saved, [f"Stimulus/S{n:3}" for n in saved["id"]]).save(directory / "s-epo.fif")
    return "s-epo.fif", {"ids_from": "event codes"}


def write_bids_epochs(directory, presented, saved):
    """The epochs are a selection of all stimuli, at another rate and start than the onsets."""
    shifted = presented.assign(sample=5 * presented["sample"] + 777)
    epochs = make_epochs(shifted, ["word"] * len(shifted))[saved.index.to_numpy()]
    epochs.save(directory / "sub-1_epo.fif")
    table = presented.assign(onset=presented["sample"] / RATE)[["onset", "id", "is_marked"]]
    table[::-1].to_csv(directory / "sub-1_events.tsv", sep="\t", index=False)
    return "sub-1_epo.fif", {"reject": {"is_marked": ["True"]}}


def write_bids_epochs_without_selection(directory, presented, saved):
    make_epochs(saved, ["word"] * len(saved)).save(directory / "sub-1_epo.fif")
    write_events_file(directory / "sub-1_events.tsv", presented)
    return "sub-1_epo.fif", {"reject": {"is_marked": ["True"]}}


def write_bids_continuous(directory, presented, saved):
    signal = np.zeros((2, presented["sample"].max() + 40))
    for sample, trial in zip(saved["sample"], make_microvolts(saved), strict=True):
        signal[:, sample - 2 : sample + 9] = 1e-6 * trial
    path = mne_bids.BIDSPath(subject="1", task="read", datatype="eeg", root=directory)
    raw = mne.io.RawArray(signal, INFO)
    path = mne_bids.write_raw_bids(raw, path, format="EEGLAB", allow_preload=True).fpath
    marked = saved[saved["is_marked"]]
    write_events_file(events := path.with_name("sub-1_task-read_events.tsv"), saved)
    with events.open("a") as file:
        file.writelines(f"{n / RATE + 0.1}\t0.1\tBAD_blink\tn/a\tn/a\n" for n in marked["sample"])
    return path, {"events": {"trial_type": ["word"]}, "epoch_window": (-0.1, 0.4)}


def write_eeglab(directory, presented, saved, start=TIMES[0]):
    """Each epoch has a fixation before its stimulus and a response after it."""
    zero = 1 - start * RATE
    rows = [
        (marker, index * len(TIMES) + zero + offset, index + 1.0, item)
        for index, n in enumerate(saved["id"])
        for marker, offset, item in (("fix", -2, []), (f"S{n:3}", 0, n), ("R  1", 6, n))
    ]
    fields = [(name, object) for name in ("type", "latency", "epoch", "item")]
    dataset = {
        "data": make_microvolts(saved).transpose(1, 2, 0),
        "nbchan": 2.0,
        "pnts": len(TIMES),
        "trials": len(saved),
        "srate": float(RATE),
        "xmin": start,
        "xmax": start + np.ptp(TIMES),
        "chanlocs": np.rec.fromarrays([INFO.ch_names], names="labels"),
        "event": np.array(rows, fields),
        "reject": {"rejmanual": saved["is_marked"].to_numpy(float), "rejthresh": []},
    }
    savemat(directory / "s.set", {"EEG": dataset}, appendmat=False)
    return "s.set", {"ids_from": "event codes"}


def write_eeglab_fields(directory, presented, saved):
    return write_eeglab(directory, presented, saved)[0], {"id": ["item"]}


def write_fieldtrip(directory, presented, saved, start=TIMES[0]):
    cells = np.empty((2, len(saved)), object)
    for index, trial in enumerate(make_microvolts(saved)):
        cells[:, index] = [trial, TIMES - TIMES[0] + start]
    data = {"label": np.array(INFO.ch_names, object), "trial": cells[0], "time": cells[1]}
    data["trialinfo"] = saved[["is_marked", "id"]].to_numpy(float)
    savemat(directory / "s.mat", {"data": data})
    return "s.mat", {"id": ["trialinfo2"], "reject": {"trialinfo1": ["1"]}}


def write_sample_table(directory, presented, saved, start=TIMES[0]):
    names = [f"{1000 * time:g}" for time in TIMES - TIMES[0] + start]
    table = pd.DataFrame(1e-6 * make_microvolts(saved)[:, 0], saved.index, names)
    table.join(saved[["id", "is_marked"]]).to_csv(directory / "s.csv", index=False)
    return "s.csv", {"reject": {"is_marked": ["true"]}}


def configure(directory, name, options):
    defaults = {"forward": None, "subjects_dir": None, "ids_from": "metadata", "id": ["id"]}
    return EpochsConfig(epochs=str(directory / name), participants=["s"], **defaults | options)


@st.composite
def draw_trials(draw):
    labels = draw(st.lists(st.integers(1, 255), min_size=5, max_size=8, unique=True))
    ids = draw(st.permutations(labels * 2))
    order = draw(st.permutations(range(len(ids))))[: draw(st.integers(5, len(ids)))]
    return make_trials(ids, order, order[: draw(st.integers(0, 2))])


@pytest.mark.parametrize(
    "write",
    [
        write_fif_metadata,
        write_fif_markers,
        write_bids_epochs,
        write_bids_epochs_without_selection,
        write_bids_continuous,
        write_eeglab,
        write_eeglab_fields,
        write_fieldtrip,
        write_sample_table,
    ],
)
@settings(derandomize=True, max_examples=6, deadline=None)
@given(draw_trials())
def test_item_means_survive_shuffling_dropping_and_relabelling(write, trials):
    with tempfile.TemporaryDirectory() as name:
        recording = Recording("s", configure(Path(name), *write(Path(name), *trials)))
        data = np.concatenate(list(recording.iter_trials()))
    ids, means = average_repeats(recording.ids, data[:, 0, recording.times > 0.01].mean(axis=1))
    expected = trials[1].query("not is_marked")["id"]
    assert sorted(recording.ids.astype(int)) == sorted(expected)
    assert 1e6 * means == pytest.approx(ids.astype(int), rel=1e-5)
    assert recording.times == pytest.approx(TIMES)


@settings(derandomize=True, max_examples=6, deadline=None)
@given(draw_trials())
def test_item_means_of_an_amplitude_table_survive_shuffling(trials):
    saved = trials[1].assign(participant="s", component="N400")
    saved["amplitude"] = saved["value"].mask(saved["is_marked"])
    with tempfile.TemporaryDirectory() as name:
        saved.to_csv(path := Path(name, "trials.csv"), index=False)
        actual, errors = read_trials(path, load_config({}).recordings.columns)
    means = actual.groupby("id")["amplitude"].mean().dropna()
    assert (errors, means.tolist()) == ([], means.index.astype(int).tolist())


IDS = [5, 12, 1, 9, 3, 8]


@pytest.mark.parametrize("write", [write_eeglab, write_fieldtrip, write_sample_table])
@pytest.mark.parametrize("start", [-0.125, -0.11])
def test_times_between_multiples_of_the_sample_period_are_kept(tmp_path, write, start):
    recording = Recording("s", configure(tmp_path, *write(tmp_path, *make_trials(IDS), start)))
    assert recording.times == pytest.approx(TIMES - TIMES[0] + start)
    assert next(recording.iter_trials()).shape[2] == len(TIMES)


def test_response_rows_with_a_stimulus_id_are_refused(tmp_path):
    path, _ = write_bids_continuous(tmp_path, *make_trials(IDS))
    with pytest.raises(InputError, match=r"events.tsv, row 3: id '5' .* 'word' and 'key'"):
        Recording("s", configure(tmp_path, path, {}))
    events = path.with_name("sub-1_task-read_events.tsv")
    events.write_text(events.read_text().replace("trial_type", "phase"))
    with pytest.raises(InputError, match=r"recordings.events: \{phase: \[word\]\}"):
        Recording("s", configure(tmp_path, path, {}))


def test_two_stimuli_at_one_onset_are_refused_and_other_events_are_not(tmp_path):
    presented, saved = make_trials(IDS)
    config = configure(tmp_path, *write_bids_continuous(tmp_path, presented, saved))
    with Path(config.epochs.replace("_eeg.set", "_events.tsv")).open("a") as file:
        file.writelines(f"{saved['sample'][0] / RATE}\t0\tword\t{n}\tFalse\n" for n in (5, 77))
    stimuli = dict.fromkeys(map(str, IDS), "all")
    assert check_epochs(config, {}, (0, 0), stimuli, []) == []
    assert Recording("s", config).ids.tolist().count("5") == 1
    (error,) = check_epochs(config, {}, (0, 0), stimuli | {"77": "all"}, [])
    assert "events.tsv, rows 2 and 15: the stimuli '5' and '77' have the same onset" in error


def test_events_file_of_another_recording_is_refused(tmp_path):
    presented, saved = make_trials(IDS)
    other = presented.assign(sample=presented["sample"] + [0, 9, 0, 5, 0, 0])
    config = configure(tmp_path, *write_bids_epochs_without_selection(tmp_path, other, saved))
    with pytest.raises(InputError, match="onsets do not match the event samples"):
        Recording("s", config)


def test_metadata_must_agree_with_the_events_file_and_the_event_names(tmp_path):
    presented, saved = make_trials(IDS)
    epochs = make_epochs(saved, [str(n) for n in IDS])
    epochs.metadata = pd.DataFrame({"id": sorted(IDS)})
    epochs.save(tmp_path / "sub-1_epo.fif")
    config = configure(tmp_path, "sub-1_epo.fif", {})
    with pytest.raises(InputError, match="'1' in the metadata but '5' in the event name"):
        Recording("s", config)
    write_events_file(tmp_path / "sub-1_events.tsv", presented)
    with pytest.raises(InputError, match=r"row 2: has '5', but the epoch .* is labelled '1'"):
        Recording("s", config)


@pytest.mark.parametrize("names", [[f"item{n}" for n in IDS], list("fbdace")])
def test_codes_that_mne_assigned_are_refused(tmp_path, names):
    make_epochs(make_trials(IDS)[1], names).save(tmp_path / "s-epo.fif")
    with pytest.raises(InputError, match="has no original event codes"):
        Recording("s", configure(tmp_path, "s-epo.fif", {"ids_from": "event codes"}))
