"""EEG of 40 participants to 100 German nouns (Lindborg, Musiolek, Ostwald and Rabovsky 2023)."""

from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, Material, Waves
from brainlike.core.outliers import detect_outliers


class Lindborg(Waves):
    title = "EEG to German words"
    language = "de"
    download = "lindborg"

    def read(self, files: list[Path], context: Context) -> Material:
        words = pd.read_csv(files[0], index_col="ID")["Word"].sort_index()
        waves = []
        for file in files[1:]:
            trials = pd.read_csv(file).query("badseg == 0").set_index("word_no")
            trials = trials.drop(columns=["seg", "Subject", "badseg"])
            is_inlier = ~detect_outliers(trials.mean(axis=1))
            waves.append(trials[is_inlier].groupby("word_no").mean().reindex(words.index))
        arrays = {"waves": np.stack(waves), "times": trials.columns.to_numpy(float)}
        return Material(pd.DataFrame({"text": words.to_numpy()}), arrays)
