"""One participant's epochs, with the stimulus id of every trial."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import mne
import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.mne_files import wrap_mne_errors
from brainlike.recordings.channels import standardize_channel_name
from brainlike.recordings.formats import read_epochs
from brainlike.recordings.identity import identify_trials
from brainlike.recordings.inverse import InverseModel, read_forward
from brainlike.recordings.participants import is_table, resolve_participant_path
from brainlike.recordings.settings import EpochsConfig
from brainlike.recordings.time_courses import compute_bin_weights

log = logging.getLogger(__name__)


_BATCH_VALUE_COUNT = 2**22
SENSOR_TYPES = ["eeg", "mag", "grad", "csd", "seeg", "ecog", "dbs", "hbo", "hbr"]


class Recording:
    """One participant's epochs, read in batches. Construction reads only an MNE file's header.

    Parameters
    ----------
    participant : str
        The name that replaces `{participant}` in paths.
    config : EpochsConfig
        The path patterns and the options for reading them.
    """

    def __init__(self, participant: str, config: EpochsConfig) -> None:
        self.participant = participant
        self.path = resolve_participant_path(config.epochs, participant)
        self._forward_pattern = config.forward or ""
        events = read_epochs(self.path, participant, config)
        self.epochs, self.all_ids, self.rejected = identify_trials(events, config)
        self.times = self.epochs.times
        if renamed := {
            name: standard
            for name in events.info.ch_names
            if (standard := standardize_channel_name(name)) != name
        }:
            with wrap_mne_errors(self.path):  # two channels may have one standard name
                mne.rename_channels(info := events.info.copy(), renamed)
            self.epochs = replace(self.epochs, info=info)

    @cached_property
    def forward(self) -> mne.Forward:
        path = resolve_participant_path(self._forward_pattern, self.participant)
        with wrap_mne_errors(path):
            return read_forward(path)

    @property
    def forward_names(self) -> dict[str, str]:
        """The forward solution's spelling of each channel, by its standardized name."""
        return {standardize_channel_name(name): name for name in self.forward.ch_names}

    def _iter_batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        batch_size = max(1, _BATCH_VALUE_COUNT // (self.epochs.info["nchan"] * len(self.times)))
        indices = self.epochs.events["epoch"].to_numpy().clip(min=0)  # -1 is a rejected trial
        for start in range(0, len(self.all_ids), batch_size):
            rows = slice(start, start + batch_size)
            with wrap_mne_errors(self.path):
                data = self.epochs.read_data(indices[rows])
            yield rows, data

    @cached_property
    def _good_masks(self) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the good channels and of the good trials."""
        info, batches = self.epochs.info, self._iter_batches()
        missing = np.concatenate([~np.isfinite(data).all(axis=2) for _, data in batches])
        bad = np.isin(info.ch_names, info["bads"]) | missing.all(axis=0)
        sensors = np.isin(info.get_channel_types(), SENSOR_TYPES) & ~bad
        sensors |= is_table(self.path)
        is_finite = ~missing[:, sensors].any(axis=1)
        if bad.all() or not is_finite.any():
            raise InputError(f"{self.path}: every epoch has missing values or only bad channels.")
        if dropped_count := (~is_finite).sum():
            log.warning("%s: dropped %d epochs with missing values", self.path, dropped_count)
        return ~bad, is_finite & ~self.rejected

    @cached_property
    def info(self) -> mne.Info:
        """The measurement info of the channels that are neither marked bad nor empty."""
        return mne.pick_info(self.epochs.info, np.flatnonzero(self._good_masks[0]))

    @property
    def ids(self) -> np.ndarray:
        """The stimulus ids of the trials that are not rejected and have no missing values."""
        return self.all_ids[self._good_masks[1]]

    @property
    def rejected_ids(self) -> np.ndarray:
        return self.all_ids[~self._good_masks[1]]

    def iter_trials(self) -> Iterator[np.ndarray]:
        """Yield batches of good trials, of shape (n_trials, n_good_channels, n_times)."""
        channels, trial_mask = self._good_masks
        for rows, data in self._iter_batches():
            if (selected := trial_mask[rows]).any():
                is_complete = channels.all() and selected.all()
                yield data if is_complete else data[np.ix_(selected, channels)]

    def compute_bin_means(self, centers: np.ndarray, step: float) -> np.ndarray:
        """Return means over time bins, of shape (n_good_trials, n_good_channels, n_bins)."""
        weights = compute_bin_weights(self.times, centers, step)
        return np.concatenate([data @ weights for data in self.iter_trials()])

    @cached_property
    def _model_projection(self) -> tuple[np.ndarray, mne.EvokedArray]:
        names = self.forward_names
        rows = np.flatnonzero(np.isin(self.info.ch_names, list(names)))
        projection = mne.EvokedArray(np.eye(len(rows)), mne.pick_info(self.info, rows))
        projection.rename_channels(names.__getitem__)
        if "eeg" in projection:
            projection.set_eeg_reference(projection=True).apply_proj()
        return rows, projection

    def project_channels(self, data: np.ndarray) -> np.ndarray:
        """Select the forward solution's channels, and apply an average reference to EEG."""
        rows, projection = self._model_projection
        data = data if len(rows) == self.info["nchan"] else data[:, rows]
        return projection.data @ data if "eeg" in projection else data

    @cached_property
    def inverse(self) -> InverseModel:
        baseline_mask = self.times < 0.5 / self.info["sfreq"]
        baselines = (
            self.project_channels(data[:, :, baseline_mask]) for data in self.iter_trials()
        )
        return InverseModel(self._model_projection[1].info, baselines, self.forward)


def average_repeats(ids: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average the trials of each stimulus. Trials with non-finite values are dropped.

    Parameters
    ----------
    ids : ndarray of shape (n_trials,)
        The stimulus id of each trial.
    trials : ndarray of shape (n_trials, ...)
        The single-trial data.

    Returns
    -------
    unique_ids : ndarray of shape (n_stimuli,)
        The sorted ids.
    means : ndarray of shape (n_stimuli, ...)
        The mean over each id's trials.
    """
    if not (is_finite := np.isfinite(trials).reshape(len(trials), -1).all(axis=1)).all():
        ids, trials = ids[is_finite], trials[is_finite]
    unique_ids, rows, counts = np.unique(ids, return_inverse=True, return_counts=True)
    sums = np.zeros((len(unique_ids), *trials.shape[1:]), trials.dtype)
    for row, trial in zip(rows, trials, strict=True):
        sums[row] += trial
    sums /= counts.reshape(-1, *[1] * (trials.ndim - 1))
    return unique_ids, sums
