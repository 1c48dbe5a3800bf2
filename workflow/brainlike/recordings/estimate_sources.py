"""Estimate every participant's sources for each stimulus, and their grand average."""

import logging

import mne
import numpy as np
import pandas as pd

from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.amplitudes import is_between_participants
from brainlike.recordings.epochs import Recording, average_repeats
from brainlike.recordings.settings import EpochsConfig, SourceGrid
from brainlike.recordings.sources import SourceEstimates, save_participant_sources, save_sources
from brainlike.recordings.template import get_grid_vertices
from brainlike.recordings.time_courses import compute_bin_centers

log = logging.getLogger(__name__)


class EstimateSources(Step):
    stimuli: Table
    where: EpochsConfig
    sources: SourceGrid

    def run(self) -> None:
        mne.set_log_level("error")
        config, source_grid = self.where, self.sources
        stimuli = self.stimuli["id"].to_numpy(str)
        recorded = [Recording(participant, config).ids for participant in config.participants]
        conditions = self.stimuli.set_index("id")["condition"]
        tables = [conditions[np.intersect1d(ids, stimuli)].to_frame() for ids in recorded]
        design = pd.concat(dict(enumerate(tables)), names=["participant"]).reset_index()
        is_between = is_between_participants(design)
        ids = np.intersect1d(stimuli, np.concatenate(recorded))
        times = compute_bin_centers(source_grid.window, source_grid.step)
        vertices = get_grid_vertices(source_grid.grade)
        directory = self.output("participants")
        directory.mkdir(parents=True, exist_ok=True)

        shape = (len(ids), 2 * len(vertices), len(times))
        deviations, counts = np.zeros(shape, np.float32), np.zeros(len(ids), np.float32)
        participant_means = []
        for participant in config.participants:
            recording = Recording(participant, config)
            is_stimulus = np.isin(recording.ids, ids)
            binned = recording.project_channels(
                recording.compute_bin_means(times, source_grid.step)
            )
            inverse, trial_ids = recording.inverse, recording.ids[is_stimulus]
            morph = inverse.compute_morph_matrix(source_grid.grade, config.subjects_dir)
            morph = morph.astype(np.float32)
            trials = np.array([morph @ inverse.apply_dspm(data) for data in binned[is_stimulus].T])
            participant_ids, estimates = average_repeats(trial_ids, np.ascontiguousarray(trials.T))
            rows = np.searchsorted(ids, participant_ids)
            aligned = np.full(shape, np.nan, np.float32)
            aligned[rows] = estimates
            save_participant_sources(directory / f"{participant}.npy", aligned)
            # Center each participant, so that missing stimuli do not bias the average.
            # In a between-participants design, centering would remove the effect.
            participant_means.append(estimates.mean(axis=0) * (not is_between))
            deviations[rows] += estimates - participant_means[-1]
            counts[rows] += 1
            log.info("%s: %d stimuli", participant, len(rows))
        average = deviations / counts[:, None, None] + np.mean(participant_means, axis=0)
        save_sources(
            self.output("sources"), SourceEstimates(ids, times, vertices, vertices, average)
        )
