"""Reaction times to French words in the French Lexicon Project (Ferrand et al. 2010)."""

from pathlib import Path

import pandas as pd

from brainlike.benchmarks.decision_dataset import DecisionDataSet
from brainlike.benchmarks.decisions import read_flp


class LexicalDecision(DecisionDataSet):
    title = "French words (FLP)"
    language = "fr"
    download = "flp"

    def read_decisions(self, files: list[Path]) -> pd.DataFrame:
        return read_flp(*files)
