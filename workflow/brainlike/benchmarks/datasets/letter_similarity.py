"""Human similarity ratings of the 26 capital letters (Simpson et al. 2013)."""

from itertools import combinations
from pathlib import Path

import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, Material


class LetterSimilarity(DataSet):
    title = "Letter similarity"
    language = "en"
    download = "letter_similarity"
    ranked = False
    method = (
        "The score is the correlation, over pairs of capitals, of human ratings with the cosine "
        "of a layer's two activation vectors. Each half has the pairs among its own letters, "
        "and the interval comes from resampling letters. It is a check, because an untrained "
        "network scores as well as any other."
    )

    def read(self, files: list[Path], context: Context) -> Material:
        ratings = pd.read_csv(files[0], index_col=0)
        rows = [(a, b, ratings.at[a, b]) for a, b in combinations(ratings.index, 2)]
        return Material(pd.DataFrame(rows, columns=["text", "other", "value"]).assign(taught=False))
