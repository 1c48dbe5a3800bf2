"""Log reaction times to English monosyllables (Balota et al. 2004), from the languageR package."""

from pathlib import Path

import pandas as pd

from brainlike.benchmarks.decision_dataset import DecisionDataSet
from brainlike.benchmarks.decisions import read_r_table


class EnglishWords(DecisionDataSet):
    title = "English words"
    language = "en"
    download = "english_words"
    method = (
        "The reaction time is the mean of the young and the old participants' log times, and the "
        f"noise ceiling follows from the two groups' agreement. {DecisionDataSet.method}"
    )

    def read_decisions(self, files: list[Path]) -> pd.DataFrame:
        table = read_r_table(files[0]).astype({"Word": str, "AgeSubject": str})
        # A word that is listed as a noun and as a verb has the same time in both rows.
        times = table.pivot_table("RTlexdec", "Word", "AgeSubject")
        difference = times["young"] - times["old"]
        columns = {"rt": times.mean(axis=1), "rt_error": abs(difference - difference.mean()) / 2}
        return pd.DataFrame(columns).rename_axis("item").reset_index().assign(is_word=True)
