"""The base class of lexical decision benchmarks, and the one for a user's table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.decisions import (
    expand_covariates,
    filter_items,
    read_user_decisions,
    sample_texts,
)
from brainlike.benchmarks.items import MAX_ITEMS, WORD_STATISTICS, encode_statistics
from brainlike.benchmarks.settings import DecisionSubset
from brainlike.benchmarks.split import LayerValues, Split, predict_from_best_layer
from brainlike.scoring.score import Score


class DecisionDataSet(DataSet):
    """Mean reaction times to either the words or the pseudowords of a lexical decision task."""

    metrics: Mapping[str, str] = {"r": "r with reaction time", "added_r2": "R² added"}
    thresholds: Mapping[str, float] = {"added_r2": 0.01}
    method = (
        "r correlates the mean reaction time with a model's selected layer or decision time. "
        "added_r2 is the fraction of variance that the same prediction explains beyond log "
        "frequency, length, neighbours and OLD20, each with its square. It is negative if the "
        "partial correlation is."
    )
    pseudowords = False
    """Whether the items are the pseudowords. No reader is trained on those."""
    config_key = "people"
    max_items: int | None = None
    """The size of the sample. By default `context.max_items`."""

    def read_decisions(self, files: list[Path]) -> pd.DataFrame:
        """Return `item, rt` and, where known, `is_word` and `rt_error`, the standard error."""
        raise NotImplementedError

    def read(self, files: list[Path], context: Context) -> Material:
        decisions = self.read_decisions(files).drop(columns="err", errors="ignore")
        items, excluded = filter_items(decisions, context.words, config_key=self.config_key)
        items = items[items["is_word"] != self.pseudowords]
        excluded = excluded[(excluded["is_word"] | excluded["guessed"]) != self.pseudowords]
        # The seed is fixed, so that every study gets the same items.
        sample = sample_texts(items["text"], self.max_items or context.max_items, seed=0)
        items = items[items["text"].isin(sample)].filter(["item", "rt", "rt_error"])
        items = items.rename(columns={"item": "text", "rt": "value", "rt_error": "error"})
        if self.pseudowords:  # a match in the word list is a misspelling
            items = items.assign(taught=False, frequency=np.nan)
        return Material(items, excluded=excluded[["item", "reason"]])

    def score(self, data: Material, responses: LayerValues, split: Split) -> dict[str, Score]:
        items, y_true = data.items, data.items["value"].to_numpy(float)
        covariates = expand_covariates(encode_statistics(items.filter(WORD_STATISTICS)))
        y_pred, layer = predict_from_best_layer(responses, y_true, split.validation_mask)
        bootstrap = split.bootstrap_items(items, covariates.assign(model=y_pred, human=y_true))
        partial_r = bootstrap.correlate("model", "human", list(covariates))
        unexplained = 1 - bootstrap.compute_r2("human", list(covariates))
        samples = {
            "r": bootstrap.correlate("model", "human"),
            "added_r2": partial_r * abs(partial_r) * unexplained,
        }
        return {key: Score.from_samples(v, selected_layer=layer) for key, v in samples.items()}

    def compute_ceilings(self, data: Material) -> dict[str, float]:
        if "error" not in data.items:
            return {}
        noise_fraction = (data.items["error"] ** 2).mean() / data.items["value"].var()
        return {"r": float(np.sqrt(max(0, 1 - noise_fraction)))}


class UserDecisions(DecisionDataSet):
    max_items = MAX_ITEMS

    def __init__(self, subset: DecisionSubset) -> None:
        self.title = f"{subset.name}, {'pseudowords' if subset.pseudowords else 'words'}"
        self.language, self.pseudowords = subset.language, subset.pseudowords
        self.files, self._columns = [str(subset.source.table)], vars(subset.source.columns)
        self.config_key = f"people.decisions.{subset.name}"

    def read_decisions(self, files: list[Path]) -> pd.DataFrame:
        return read_user_decisions(files[0], self._columns)
