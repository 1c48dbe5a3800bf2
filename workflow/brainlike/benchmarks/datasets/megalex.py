"""Reaction times to French words in Megalex (Ferrand et al. 2018), from other participants."""

from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.decision_dataset import DecisionDataSet
from brainlike.benchmarks.decisions import read_r_table


class Megalex(DecisionDataSet):
    title = "French words (Megalex)"
    language = "fr"
    download = "megalex"

    def read_decisions(self, files: list[Path]) -> pd.DataFrame:
        table = read_r_table(files[0])
        # The file's first column is a row index without a name, so each name is one too early.
        table = table.iloc[:, 1:].set_axis(table.columns[:-1], axis=1)
        error = table["rt.sd"] / np.sqrt(table["rt.n"])
        columns = {"item": table["target"].astype(str), "rt": table["rt.m"], "rt_error": error}
        return pd.DataFrame(columns).assign(is_word=True)
