"""ERPs to 960 English words, averaged over participants (Dufau et al. 2015), through MNE."""

from pathlib import Path

import pandas as pd

from brainlike.benchmarks.dataset import Context, Material, Waves
from brainlike.core.errors import InputError
from brainlike.core.mne_files import wrap_mne_errors


class Kiloword(Waves):
    title = "ERPs to English words"
    language = "en"
    method = (
        "The kiloword ERPs of Dufau et al. 2015, as the mean of all channels. The reader of "
        f"this file format has been tested only on a synthetic file. {Waves.method}"
    )

    def read(self, files: list[Path], context: Context) -> Material:
        import mne

        try:
            context.data_dir.mkdir(parents=True, exist_ok=True)
            directory = mne.datasets.kiloword.data_path(context.data_dir, update_path=False)
        except OSError as error:
            raise InputError(
                f"kiloword could not be downloaded ({error}). Run mne.datasets.kiloword."
                f"data_path() on any machine, and put MNE-kiloword-data into {context.data_dir}."
            ) from error
        with wrap_mne_errors(path := directory / "kword_metadata-epo.fif"):
            epochs = mne.read_epochs(path)
        arrays = {"waves": epochs.get_data("eeg").mean(axis=1)[None], "times": epochs.times}
        return Material(pd.DataFrame({"text": epochs.metadata["WORD"].to_numpy()}), arrays)
