"""Simulate MEG recordings whose components depend only on the condition."""

import logging
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd
from nibabel.freesurfer import write_geometry

from brainlike.core.files import derive_seed
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.inverse import InverseModel
from brainlike.recordings.participants import (
    SIMULATED_EPOCH,
    get_simulated_patterns,
    list_simulated_participants,
    resolve_participant_path,
)
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.recordings.settings import SimulationConfig
from brainlike.recordings.template import HEMISPHERES, SUBJECT, load_surface
from brainlike.recordings.time_courses import compute_window_mask

log = logging.getLogger(__name__)

SAMPLING_RATE = 100
SENSOR_NOISE = 2e-12  # T/m
BRAIN_NOISE = 4e-12  # T/m at the average sensor
POSITION_SD = 0.007  # metres: the SD of a dipole's position over participants
EVOKED_LEVEL = 2.5  # the response to any stimulus, in SDs of a trial's noise


class SimulatedDipole(NamedTuple):
    position: tuple[int, int, int]
    """Approximate MNI coordinates, in millimetres."""
    window: tuple[float, float]
    """The interval with the simulated means. It is independent of the config's window."""
    absent_in: int | None = None
    """Index of the participant without this dipole. The real components have n = 14, 14 and 15."""


DIPOLES = {
    "type I": SimulatedDipole((-28, -90, 4), (0.064, 0.115), absent_in=0),
    "type II": SimulatedDipole((-48, -64, -8), (0.14, 0.2), absent_in=1),
    "N400m": SimulatedDipole((-56, -22, 2), (0.3, 0.4)),
    "right type I": SimulatedDipole((28, -90, 4), (0.064, 0.115)),
    "right type II": SimulatedDipole((48, -64, -8), (0.185, 0.22)),
    "right N400m": SimulatedDipole((56, -22, 2), (0.3, 0.4)),
}


def simulate_participant(
    directory: Path,
    name: str,
    index: int,
    trials: pd.DataFrame,
    means: Mapping[str, Sequence[float]],
    info: mne.Info,
    forward: mne.Forward,
    rng: np.random.Generator,
) -> None:
    """Write the epochs and dipole files of one simulated participant.

    Parameters
    ----------
    directory : Path
        The output directory.
    name : str
        The participant's name in file names.
    index : int
        The participant's index in the cohort.
    trials : DataFrame
        Columns `id` and `condition`, one row per trial.
    means : mapping of str to sequence of float
        Z-scores per component, in the order of `CONDITIONS`. Other components get 0.
    info : mne.Info
        The sensors.
    forward : mne.Forward
        The forward solution for these sensors.
    rng : numpy.random.Generator
        The source of the noise and of the dipole positions.
    """
    start, end = SIMULATED_EPOCH
    times = np.arange(round(start * SAMPLING_RATE), round(end * SAMPLING_RATE) + 1) / SAMPLING_RATE
    noise = _simulate_noise(len(trials), times, forward, rng)
    metadata = trials[["id"]].reset_index(drop=True)
    epochs = mne.EpochsArray(noise, info, tmin=start, metadata=metadata).apply_baseline()
    data = epochs.get_data(copy=False)

    present = {key: g for key, g in DIPOLES.items() if g.absent_in != index}
    paths = [
        resolve_participant_path(get_simulated_patterns(directory, key)["dipoles"], name)
        for key in present
    ]
    fields = _write_dipoles(paths, list(present.values()), forward, rng)
    # Z-scores are in units of noise, so scale the signal by the noise after spatial filtering.
    inverse = InverseModel(epochs.info, [data[:, :, times <= 0]], forward)
    filters, _ = inverse.compute_dipole_filters(paths)
    condition = trials["condition"].map(CONDITIONS.index).to_numpy()
    moments = []
    for (key, dipole), weights in zip(present.items(), filters, strict=True):
        window_mask = compute_window_mask(times, dipole.window)
        noise_sd = (data[:, :, window_mask].mean(axis=2) @ weights).std()
        z_scores = np.asarray(means.get(key, np.zeros(len(CONDITIONS))), float)
        strength = noise_sd * (EVOKED_LEVEL + z_scores[condition] / np.sqrt(1 - z_scores.var()))
        onset, offset = dipole.window
        waveform = np.exp(-0.5 * ((times - (onset + offset) / 2) / (0.5 * (offset - onset))) ** 2)
        moments.append(np.outer(strength, waveform * (times > 0) / waveform[window_mask].mean()))
    data += fields @ np.stack(moments, axis=1)
    epochs.save(resolve_participant_path(get_simulated_patterns(directory)["epochs"], name))


def _simulate_noise(
    trial_count: int, times: np.ndarray, forward: mne.Forward, rng: np.random.Generator
) -> np.ndarray:
    """Return smooth brain and sensor noise of shape (n_trials, n_channels, n_times)."""
    gain = forward["sol"]["data"].astype(float)
    brain_covariance = gain @ gain.T
    covariance = BRAIN_NOISE**2 * brain_covariance / brain_covariance.diagonal().mean()
    mixing = np.linalg.cholesky(covariance + SENSOR_NOISE**2 * np.eye(len(gain)))
    smoothing = np.exp(-0.5 * ((times[:, None] - times) / 0.01) ** 2)
    smoothing[smoothing < 1e-4] = 0  # subnormal numbers would slow the product many times over
    smoothing /= np.linalg.norm(smoothing, axis=0)
    white = rng.standard_normal((trial_count, len(gain), len(times)), np.float32)
    return mixing.astype(np.float32) @ (white @ smoothing.astype(np.float32))


def _write_dipoles(
    paths: list[Path],
    dipoles: list[SimulatedDipole],
    forward: mne.Forward,
    rng: np.random.Generator,
) -> np.ndarray:
    """Assign each dipole a distinct source, and return the gain (n_channels, n_dipoles)."""
    positions = forward["source_rr"]
    gain = forward["sol"]["data"].reshape(-1, len(positions), 3)
    is_unused = np.ones(len(positions), bool)
    fields = []
    for path, dipole in zip(paths, dipoles, strict=True):
        target = np.divide(dipole.position, 1000) + rng.normal(0, POSITION_SD, 3)
        target = mne.transforms.apply_trans(forward["mri_head_t"], target)
        distances = np.linalg.norm(positions - target, axis=1)
        source = np.where(is_unused, distances, np.inf).argmin()
        is_unused[source] = False
        direction = np.linalg.svd(gain[:, source], full_matrices=False).Vh[0]  # maximum gain
        direction *= np.sign(direction[2])  # LAPACK's sign differs between machines
        time = np.mean(dipole.window)
        mne.Dipole([time], [positions[source]], [1e-7], [direction], [100]).save(path)
        fields.append(gain[:, source] @ direction)
    return np.column_stack(fields)


class SimulateCohort(Step):
    """Write the simulated participants as MNE files, as a user would supply theirs."""

    stimuli: Table
    simulation: SimulationConfig
    grade: int
    seed: int

    def run(self) -> None:
        mne.set_log_level("error")
        cohort = self.simulation
        stimuli = self.stimuli.sort_values("id")
        directory = self.output("cohort")
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "README.txt").write_text("Simulated: set to condition means, not measured.\n")
        info = make_gradiometer_info(SAMPLING_RATE)
        info["description"] = "Simulated, not measured"
        forward = make_template_forward(info, self.grade)
        forward.save(get_simulated_patterns(directory)["forward"])
        means = MEANS | cohort.means
        for index, name in enumerate(list_simulated_participants(cohort.participants)):
            rng = np.random.default_rng(derive_seed(self.seed, "cohort", index))
            trials = stimuli.sample(frac=1 - cohort.missing, random_state=rng)
            simulate_participant(directory, name, index, trials, means, info, forward, rng)
            log.info("Simulated %s (%d of %d)", name, index + 1, cohort.participants)


def make_gradiometer_info(sampling_rate: float) -> mne.Info:
    """Return the measurement info of the 204 Vectorview gradiometers."""
    canonical_info = mne.channels.read_meg_canonical_info("neuromag")
    canonical_info = mne.pick_info(canonical_info, mne.pick_types(canonical_info, meg="grad"))
    info = mne.create_info(canonical_info.ch_names, sampling_rate, "grad")
    for channel, canonical in zip(info["chs"], canonical_info["chs"], strict=True):
        channel.update(canonical)
    # The canonical position puts sensors on the scalp.
    info["dev_head_t"] = mne.Transform("meg", "head", mne.transforms.translation(0, 0, 0.04))
    return info


def write_subject(subjects_dir: Path, subject: str = SUBJECT) -> None:
    """Write the template's surfaces as a FreeSurfer subject."""
    directory = subjects_dir / subject / "surf"
    directory.mkdir(parents=True)
    for hemisphere in HEMISPHERES:
        for name, kind in {"white": "white", "sphere": "sphere", "sphere.reg": "sphere"}.items():
            write_geometry(directory / f"{hemisphere[0]}h.{name}", *load_surface(kind, hemisphere))


def make_template_forward(info: mne.Info, grade: int) -> mne.Forward:
    """Compute a one-layer BEM forward solution of fsaverage, with free source orientations."""
    mne_data = Path(str(files("mne") / "data" / SUBJECT))
    (skull,) = mne.read_bem_surfaces(mne_data / "fsaverage-inner_skull-bem.fif")
    with TemporaryDirectory() as directory:
        write_subject(Path(directory))
        bem = Path(directory) / SUBJECT / "bem"
        bem.mkdir()
        write_geometry(bem / "inner_skull.surf", skull["rr"] * 1000, skull["tris"])
        sources = mne.setup_source_space(
            SUBJECT, f"ico{grade}", subjects_dir=directory, add_dist=False
        )
        model = mne.make_bem_model(SUBJECT, ico=3, conductivity=[0.3], subjects_dir=directory)
    solution = mne.make_bem_solution(model)
    return mne.make_forward_solution(info, mne_data / "fsaverage-trans.fif", sources, solution)
