"""The simulated cohort, read through the same config keys as user-supplied files."""

import mne
import numpy as np
import pandas as pd
import pytest

from brainlike.recordings import template
from brainlike.recordings.epochs import Recording
from brainlike.recordings.participants import get_simulated_patterns
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.recordings.simulate import DIPOLES, SimulateCohort, write_subject
from brainlike.recordings.sources import load_participant_sources, load_sources

SIMULATED_MEANS = [-0.7, -0.7, -0.7, 1.4, 0.7]
PER_CONDITION = 50


@pytest.fixture(scope="module")
def cohort(make_study, tmp_path_factory):
    conditions = {f"{name}{i}": name for name in CONDITIONS for i in range(PER_CONDITION)}
    study = make_study(tmp_path_factory.mktemp("cohort"), conditions)
    simulation = {"participants": 3, "missing": 0.04, "means": {"N400m": SIMULATED_MEANS}}
    settings = {"simulation": simulation, "grade": 2, "seed": 0}
    study.run_step(SimulateCohort, settings, {"stimuli": "stimuli.tsv"}, {"cohort": "cohort"})
    return study


def configure_cohort(study, **components):
    directory = study.directory / "cohort"
    dipoles = {
        name: {"dipoles": get_simulated_patterns(directory, name)["dipoles"]} for name in DIPOLES
    }
    files = {key: get_simulated_patterns(directory)[key] for key in ("epochs", "forward")}
    return study.configure(**files, components=dipoles | components)


def test_simulated_means_are_recovered_from_dipoles_and_labels(cohort):
    position = template.load_surface("white", "left")[0] - DIPOLES["N400m"].position
    label = cohort.directory / "temporal-lh.label"
    mne.Label(np.flatnonzero(np.linalg.norm(position, axis=1) < 25), hemi="lh").save(label)
    configure_cohort(cohort, temporal={"window": [0.3, 0.4], "label": str(label)})
    assert cohort.validate() == []
    responses = cohort.summarise()
    means = responses.pivot_table("amplitude", "component", "condition")[list(CONDITIONS)]
    participant_counts = responses.groupby("component")["n"].max()
    assert participant_counts[list(MEANS)].tolist() == [2, 2, 3]
    for name, expected in {**MEANS, "N400m": SIMULATED_MEANS, "right N400m": [0] * 5}.items():
        error = 1 / np.sqrt(PER_CONDITION * participant_counts[name])
        assert means.loc[name].tolist() == pytest.approx(expected, abs=3 * error)
    assert np.corrcoef(means.loc["temporal"], SIMULATED_MEANS)[0, 1] > 0.95
    ceiling = cohort.read_table("ceilings").set_index("component")["ceiling"]["N400m"]
    signal = np.var(SIMULATED_MEANS)
    assert ceiling == pytest.approx(np.sqrt(signal / (signal + (1 - signal) / 3)), abs=0.02)
    dipoles = cohort.read_table("dipoles")
    assert (
        dipoles["component"].str.startswith("right") == (dipoles["hemisphere"] == "right")
    ).all()


def test_source_estimates_localize_the_simulated_effect(cohort):
    configure_cohort(cohort).estimate_sources()
    sources = load_sources(cohort.directory / "sources.npz")
    words, symbols = (np.char.startswith(sources.ids, name) for name in ("word", "symbols"))
    effect = sources.data[words].mean(axis=0) - sources.data[symbols].mean(axis=0)
    source, time = np.unravel_index(effect.argmax(), effect.shape)
    position = template.load_surface("white", "left")[0][sources.left[source]]
    assert np.linalg.norm(position - DIPOLES["N400m"].position) < 25
    assert 0.3 < sources.times[time] < 0.4
    estimates = load_participant_sources(cohort.directory / "participant_sources")["sim01"]
    recorded = Recording("sim01", cohort.source_config).ids
    assert set(sources.ids[np.isfinite(estimates[0, 0])]) == set(recorded)


def test_dspm_kernel_matches_mne(cohort):
    recording = Recording("sim03", configure_cohort(cohort).source_config)
    inverse, epochs = recording.inverse, mne.read_epochs(recording.path)
    noise = mne.cov.regularize(mne.compute_covariance(epochs, tmax=0), epochs.info).data
    np.testing.assert_allclose(inverse.noise.data, noise, atol=1e-7 * noise.max())
    trial = epochs[0]
    operator = mne.minimum_norm.make_inverse_operator(trial.info, recording.forward, inverse.noise)
    (expected,) = mne.minimum_norm.apply_inverse_epochs(trial, operator, 1.0, "dSPM")
    np.testing.assert_allclose(inverse.apply_dspm(trial.get_data()[0]), expected.data, rtol=1e-3)


def test_individual_anatomy_is_morphed_to_the_template(cohort, tmp_path):
    inverse = Recording("sim03", configure_cohort(cohort).source_config).inverse
    expected = inverse.compute_morph_matrix(2, None).toarray()
    for subject in ("fsaverage", "twin"):
        write_subject(tmp_path, subject)
    for space in inverse.forward["src"]:
        space["subject_his_id"] = "twin"
    actual = inverse.compute_morph_matrix(2, str(tmp_path)).toarray()
    assert (actual.argmax(axis=1) == expected.argmax(axis=1)).mean() > 0.95


def test_eeg_dipole_is_recovered_with_any_reference_and_a_bad_channel(cohort, study):
    space = mne.read_forward_solution(
        get_simulated_patterns(cohort.directory / "cohort")["forward"]
    )["src"]
    montage = mne.channels.make_standard_montage("biosemi32")
    info = mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)
    sphere = mne.make_sphere_model((0, 0.01, 0.04), 0.12)
    forward = mne.make_forward_solution(info, None, space, sphere)
    forward.save(study.directory / "s-fwd.fif")
    mne.Dipole([0], forward["source_rr"][[9]], [1e-8], [[0, 0, 1]], [90]).save(
        study.directory / "s.dip"
    )
    moments = np.outer([10, 20, 30, 40], np.arange(80) > 50) * 1e-9
    data = forward["sol"]["data"][:, [9 * 3 + 2]] * moments[:, None]
    data += np.random.default_rng(0).normal(0, 1e-8, data.shape)
    data -= data[:, [0]]
    data[:, 5], info["bads"] = 1, [info.ch_names[5]]
    metadata = pd.DataFrame({"id": ["007", "NA", "10", "2"]})
    mne.EpochsArray(data, info, tmin=-0.3, metadata=metadata).save(study.directory / "s-epo.fif")
    study.configure(
        epochs=str(study.directory / "s-epo.fif"),
        forward=str(study.directory / "s-fwd.fif"),
        components={"late": {"window": [0.3, 0.4], "dipoles": str(study.directory / "s.dip")}},
    )
    assert study.validate() == []
    study.summarise()
    late = (
        study.read_table("time_courses")
        .query("time > 0.3")
        .groupby("condition")["amplitude"]
        .mean()
    )
    assert late.tolist() == pytest.approx([15, 35], rel=0.02)
    study.estimate_sources()
    strength = load_sources(study.directory / "sources.npz").data[..., -1].max(axis=1)
    assert strength / strength[0] == pytest.approx([1, 3, 4, 2], rel=0.05)  # ids in text order
