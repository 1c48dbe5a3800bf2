"""A model's saved tables, read on first access."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from brainlike.core.files import read_json
from brainlike.core.tables import read_table
from brainlike.fits.layers import pivot_activity


@dataclass
class ModelResults:
    directory: Path
    min_accuracy: float

    @property
    def name(self) -> str:
        return self.directory.name

    def load_table(self, name: str) -> pd.DataFrame:
        return read_table(self.directory / f"{name}.tsv")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return dict(read_json(self.directory / "metrics.json"))

    @property
    def accuracy(self) -> float | None:
        return self.metrics["accuracy"]

    @cached_property
    def stimuli_read(self) -> float | None:
        """The accuracy on the experiment's in-vocabulary words."""
        if self.accuracy is None or not (self.directory / "reading.tsv").exists():
            return None
        reading = read_table(self.directory / "reading.tsv")
        words = reading[reading["taught"]] if "taught" in reading else reading[:0]
        return float((words["answer"] == words["text"]).mean()) if len(words) else None

    @property
    def lowest_accuracy(self) -> float | None:
        return min((a for a in (self.accuracy, self.stimuli_read) if a is not None), default=None)

    @property
    def flagged(self) -> bool:
        """Whether an accuracy, on test images or on the stimuli, is below `min_accuracy`."""
        return self.lowest_accuracy is not None and self.lowest_accuracy < self.min_accuracy

    @property
    def reading(self) -> str:
        if self.accuracy is None:
            return "not trained on words here"
        suffix = "" if self.stimuli_read is None else f", {self.stimuli_read:.0%} of the stimuli"
        return f"reads {self.accuracy:.1%}{suffix}" + (", failed to learn" if self.flagged else "")

    @cached_property
    def activity(self) -> pd.DataFrame:
        """Stimuli x layers, indexed by sorted `(condition, id)`."""
        return pivot_activity(self.load_table("activity"))

    @cached_property
    def means(self) -> pd.DataFrame:
        """Layers x conditions."""
        table = self.load_table("profiles")
        means = table.pivot(index="layer", columns="condition", values="mean")
        return means.loc[table["layer"].unique(), table["condition"].unique()]

    @cached_property
    def profiles(self) -> dict[str, str | None]:
        """Every layer, in order, with the profile that it matches."""
        table = self.load_table("profiles")
        return {
            layer: None if pd.isna(profile) else profile
            for layer, profile in zip(table["layer"], table["profile"], strict=True)
        }

    @cached_property
    def best_on_recordings(self) -> pd.DataFrame:
        """By component: `layer, r, matches`. Here r is the held-out correlation."""
        best = self.load_table("best_layers").set_index("component")
        return best.assign(r=best["held_out_r"])

    @cached_property
    def best_on_published(self) -> pd.DataFrame:
        """By component: `layer, r, matches`."""
        fit = self.load_table("published_fit")
        return fit[fit["best"].astype(bool)].set_index("component")


def compute_reading_accuracy(reading: pd.DataFrame, conditions: Collection[str]) -> float:
    """Return the accuracy in `conditions` from a model's `reading` table, or NaN if empty."""
    words = reading[reading["condition"].isin(conditions)]
    return float((words["answer"] == words["text"]).mean())


def load_models(metrics: Iterable[Path], min_accuracy: float) -> dict[str, ModelResults]:
    return {path.parent.name: ModelResults(path.parent, min_accuracy) for path in metrics}
