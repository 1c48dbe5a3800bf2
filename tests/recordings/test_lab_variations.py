"""Files as other labs save them give the right item means, or an error that names the cause."""

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from brainlike.core.errors import InputError
from brainlike.recordings.participants import list_recording_files

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # MNE's, on unordered events
IDS = np.array([5, 12, 1, 9, 3, 8, 11, 2, 7, 4, 10, 6])
CONDITIONS = {str(n): "bad" if n > 6 else "good" for n in range(1, 13)}
LABELS = [CONDITIONS[str(n)] for n in IDS]
RATE = 20
TIMES = np.arange(-2, 9) / RATE
SAMPLES = np.random.default_rng(0).integers(30, 50, len(IDS)).cumsum()
N400 = {"window": [0.1, 0.3], "channels": ["Cz", "Pz"]}
# Item n evokes 3n microvolts at Cz and -n at Pz, so the loss of Cz reverses the effect.
DATA = 1e-6 * IDS[:, None, None] * np.array([[3], [-1]]) * (TIMES > 0)


@pytest.fixture
def study(make_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_study(tmp_path, CONDITIONS)


def make_epochs(names=LABELS, ids=IDS, channels=("Cz", "Pz"), scale=1, first_sample=0):
    """Number the `names` by first appearance, as MNE's EEGLAB reader does."""
    event_id = {str(name): code for code, name in enumerate(dict.fromkeys(names), 1)}
    codes = [event_id[str(name)] for name in names]
    events = np.column_stack([SAMPLES + first_sample, 0 * SAMPLES, codes])
    info = mne.create_info(list(channels), RATE, "eeg")
    metadata = None if ids is None else pd.DataFrame({"id": ids})
    return mne.EpochsArray(scale * DATA, info, events, TIMES[0], event_id, metadata=metadata)


def configure(study, *participants, epochs="{participant}-epo.fif", component=N400, **options):
    for name, participant in zip("ab", participants, strict=False):
        participant.save(f"{name}-epo.fif")
    return study.configure(epochs=epochs, components={"N400": component}, **options)


def assert_item_means(study, rejected=()):
    assert study.validate() == []
    actual = study.summarise().set_index("id")["amplitude"]
    ids = np.setdiff1d(IDS, rejected)
    expected = dict(zip(ids.astype(str), (ids - ids.mean()) / ids.std(), strict=True))
    assert actual.to_dict() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("spelling", ["CZ", "Cz..", "EEG CZ-REF"])
def test_spellings_of_an_electrode_are_one_channel(study, spelling):
    participants = make_epochs(), make_epochs(channels=[spelling, "Pz"])
    assert_item_means(configure(study, *participants, component=N400 | {"channels": ["cz", "PZ"]}))


def test_electrode_under_a_nonstandard_name_is_refused(study):
    (error,) = configure(study, make_epochs(), make_epochs(channels=["A1", "Pz"])).validate()
    assert "b-epo.fif: has no channel 'Cz', but has 'A1'" in error


def test_participant_in_another_unit_is_refused(study):
    with pytest.raises(InputError, match=r"6\.5 in 'a' but 6\.5e\+06 in 'b'"):
        configure(study, make_epochs(), make_epochs(scale=1e6)).summarise()


def test_response_marker_in_an_event_name_keeps_the_trial(study):
    names = [f"S{n:3}" + "/R  1" * (n % 2) for n in IDS]
    assert_item_means(configure(study, make_epochs(names, None), ids_from="event codes"))


def test_two_numbered_markers_in_an_event_name_are_refused(study):
    names = [f"{n}/201" if n == 9 else n for n in IDS]
    (error,) = configure(study, make_epochs(names, None), ids_from="event names").validate()
    assert "row 4: the event name '9/201' is no stimulus id, but contains the id '9'" in error


def test_renumbered_codes_are_refused_in_reordered_epochs(study):
    epochs = make_epochs([f"item{n}" for n in IDS], None)[np.argsort(LABELS)]
    assert (
        "no original event codes" in configure(study, epochs, ids_from="event codes").validate()[0]
    )


def test_codes_that_differ_between_participants_are_refused(study):
    names, order = list("lakbjcidhegf"), np.argsort(LABELS)
    participants = make_epochs(names, None)[order], make_epochs(names[::-1], None)[order]
    (error,) = configure(study, *participants, ids_from="event codes").validate()
    assert "so the codes do not identify stimuli" in error


def test_log_that_was_truncated_to_the_epochs_is_refused(study):
    epochs = make_epochs(IDS, None).drop([3])
    epochs.metadata = pd.DataFrame({"id": IDS[:-1]})
    assert "row 4: the id is '9' in the metadata but '3'" in configure(study, epochs).validate()[0]


def test_trial_counter_that_restarts_is_no_id(study):
    epochs = mne.concatenate_epochs([make_epochs(range(1, 13))] * 2)
    assert_item_means(configure(study, epochs))


def test_ids_that_contradict_the_condition_names_are_refused(study):
    (error,) = configure(study, make_epochs(ids=np.sort(IDS))).validate()
    assert "row 2: the trial is labelled 'bad', but its id '2' is 'good'" in error


def test_table_that_contradicts_the_conditions_or_misspells_an_id_is_refused(study):
    table = pd.DataFrame({"id": IDS, "amplitude": IDS, "condition": LABELS})
    table.assign(condition=sorted(LABELS)).to_csv("t.csv", index=False)
    assert "the trial is labelled" in study.configure(table="t.csv").validate()[0]
    table.replace({"id": {9: "09.png"}}).to_csv("t.csv", index=False)
    assert "row 5: id '09.png' is '9' among the stimuli" in study.validate()[0]


def write_events(path, **columns):
    """Write a stimulus row and a response row for each trial."""
    stimuli = pd.DataFrame(
        {"onset": SAMPLES / RATE, "duration": 0, "trial_type": LABELS, "id": IDS}
    )
    responses = stimuli.assign(onset=stimuli["onset"] + 0.5 + IDS / 40, **columns)
    pd.concat([stimuli, responses]).to_csv(path, sep="\t", index=False, na_rep="n/a")


def test_events_are_matched_to_epochs_with_a_late_first_sample(study):
    make_epochs(ids=None, first_sample=4321).save("sub-1_epo.fif")
    write_events("sub-1_events.tsv", trial_type="key")
    assert_item_means(configure(study, epochs="sub-{participant}_epo.fif"))


def write_continuous(directory, **response_columns):
    signal = np.zeros((2, SAMPLES.max() + 40))
    for sample, trial in zip(SAMPLES, DATA, strict=True):
        signal[:, sample - 2 : sample + 9] = trial
    raw = mne.io.RawArray(signal, mne.create_info(["Cz", "Pz"], RATE, "eeg"), first_samp=700)
    raw.set_annotations(mne.Annotations(SAMPLES[[1]] / RATE + 0.1, 0.1, "BAD_blink"))
    path = mne_bids.BIDSPath("1", task="a", datatype="eeg", suffix="eeg", root=directory).mkdir()
    raw.save(raw_path := path.directory / "sub-1_task-a_eeg.fif")
    write_events(path.directory / "sub-1_task-a_events.tsv", **response_columns)
    return {"epochs": str(raw_path), "epoch_window": [-0.1, 0.4]}


def test_raw_annotations_reject_trials_and_a_condition_called_bad_does_not(study, tmp_path):
    options = write_continuous(tmp_path, trial_type="key", id=None)
    assert_item_means(configure(study, **options), rejected=[IDS[1]])


def test_responses_are_refused_if_the_event_filter_keeps_them(study, tmp_path):
    options = write_continuous(tmp_path, trial_type="key")
    (error,) = configure(study, **options, events={"duration": ["0"]}).validate()
    assert "trial_type 'good' and 'key'" in error


def test_fieldtrip_variable_may_have_any_name(study):
    struct = {"label": np.array(["Cz", "Pz"], object), "trial": DATA, "time": TIMES}
    savemat("s.mat", {"data_clean": struct | {"trialinfo": IDS[:, None]}, "cfg": {"a": 1}})
    assert_item_means(configure(study, epochs="s.mat", ids_from="event codes"))


def configure_sample_table(study, names, **columns):
    values = np.outer(IDS, np.where(np.arange(len(names)) == 6, 1, -1))
    pd.DataFrame(values, columns=names).assign(id=IDS, **columns).to_csv("s.csv", index=False)
    return configure(study, epochs="s.csv", component={"window": [0.01, 0.013]})


# At 256 Hz, rounded. Only the seventh column, 12 ms, is in the window.
MILLISECONDS = np.round(np.arange(-3, 9) * 1000 / 256).astype(int)


@pytest.mark.parametrize(
    "names",
    [
        MILLISECONDS,
        [f"X{time}".replace("-", ".") for time in MILLISECONDS],
        [f"time_{time}_msec" for time in MILLISECONDS],
    ],
)
def test_rounded_and_prefixed_time_columns_are_read(study, names):
    assert_item_means(configure_sample_table(study, names))
    assert study.read_table("time_courses")["time"].unique() == pytest.approx(MILLISECONDS / 1000)


def test_invalid_sample_tables_are_refused(study):
    assert "may number the samples" in configure_sample_table(study, range(400)).validate()[0]
    (error,) = configure_sample_table(study, MILLISECONDS, Subject=IDS % 2).validate()
    assert "`recordings.columns.participant: Subject`" in error
    last_sample = {"35": np.where(IDS == 1, -999, 0)}
    with pytest.raises(InputError, match="row 4: a sample is -999"):
        configure_sample_table(study, MILLISECONDS, **last_sample).summarise()


@pytest.mark.parametrize(
    "names",
    [
        ["a.vhdr", "old.dat", "old.vmrk"],
        ["a.set", "old.fdt"],
        ["a-epo.fif", "a-epo-1.fif", "a-epo-10.fif"],
        ["a_split-01_epo.fif", "a_split-02_epo.fif"],
    ],
)
def test_files_that_a_header_refers_to_are_tracked(tmp_path, names):
    for name in [*names, "b.set", "b.fdt"]:
        (tmp_path / name).write_bytes(b"DataFile=old.dat\r\nMarkerFile=old.vmrk\r\n")
    assert {path.name for path in list_recording_files(tmp_path / names[0])} == set(names)
