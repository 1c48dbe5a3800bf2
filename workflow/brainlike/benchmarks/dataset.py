"""The base classes of human data sets. Each data set is one file, in `datasets/` or the user's."""

import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.split import LayerValues, Split, predict_from_best_layer
from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.core.schema import Frozen
from brainlike.scoring.score import Score
from brainlike.stats.correlation import compute_noise_ceiling, correlate
from brainlike.stimuli.frequencies import read_frequencies
from brainlike.stimuli.settings import Canvas, LexiconConfig, RenderingConfig
from brainlike.stimuli.word_statistics import WordList

WINDOWS = {
    f"{start}–{end} ms": (start / 1000, end / 1000)
    for start, end in ((80, 130), (130, 200), (200, 250), (250, 300), (300, 500))
}
_SLIDING_WINDOW_CENTERS = np.arange(0, 0.61, 0.025)
_SLIDING_WINDOW_WIDTH = 0.05
# A subclass that defined one of these old names would have it ignored without an error.
_RENAMED_ATTRIBUTES = {
    "aims": "thresholds",
    "as_in_the_paper": "paper_protocol",
    "ceilings": "compute_ceilings(data)",
    "over_time": "score_over_time",
}


class Context(Frozen):
    """The settings that a data set's items may depend on."""

    language: str
    lexicon: LexiconConfig
    canvas: Canvas
    rendering: RenderingConfig
    per_condition: int
    lengths: list[int]
    max_items: int
    data_dir: Path
    seed: int

    @cached_property
    def words(self) -> WordList:
        return WordList(read_frequencies(self.language, self.lexicon), self.language, self.lexicon)


@dataclass(frozen=True)
class Material:
    """The items of a data set, and any arrays that its metrics need."""

    items: pd.DataFrame
    """`text` as it was presented. Pairs also have `other`, which is the prime if there is one.

    Optional columns: `value`, the human measure for the default metric; `taught`, whether readers
    are trained on the text (default True); `id` and `condition`, which determine the pixel noise.
    """
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["item", "reason"]))
    """The items of the files that cannot be scored, which the report counts."""


class DataSet:
    """A human data set. The default metric is Pearson's r of the best layer with `value`."""

    title: str
    language: str
    method: str = "The score is the correlation of a model's best layer with the human values."
    metrics: Mapping[str, str] = {"r": "r"}
    """The label of each metric. The first is the primary metric, which determines the ranking."""
    ranked = True
    """Whether it counts in the ranking. Otherwise it is reported as a check."""
    thresholds: Mapping[str, float] = {}
    """By metric, the value that the candidate model is claimed to exceed."""
    download: str | None = None
    """The data set's entry in the download manifest."""
    files: Sequence[str] = ()
    """Without `download`: its files, relative to the working directory."""
    primed = False
    """Whether `other` was presented before `text`."""
    paper_protocol = False
    """Measure networks as the reading study does, rather than per time step and per item."""

    def read(self, files: list[Path], context: Context) -> Material:
        raise NotImplementedError

    def score(self, data: Material, responses: LayerValues, split: Split) -> dict[str, Score]:
        items, y_true = data.items, data.items["value"].to_numpy(float)
        y_pred, layer = predict_from_best_layer(responses, y_true, split.validation_mask)
        bootstrap = split.bootstrap_items(items, pd.DataFrame({"model": y_pred, "human": y_true}))
        return {
            "r": Score.from_samples(bootstrap.correlate("model", "human"), selected_layer=layer)
        }

    def compute_ceilings(self, data: Material) -> dict[str, float]:
        """Return the noise ceiling of each metric that has one."""
        return {}

    def score_over_time(
        self, data: Material, responses: LayerValues, split: Split
    ) -> pd.DataFrame | None:
        """Return the columns `time, value, ceiling, chosen`, if the data are time-resolved."""
        return None


class Waves(DataSet):
    """Evoked responses to single words.

    Its arrays are `times`, in seconds, and `waves` of shape (n_participants, n_items, n_times).
    """

    metrics: Mapping[str, str] = {"r": "mean r of five windows"} | {
        f"r {name}": f"r, {name}" for name in WINDOWS
    }
    method = (
        "In each of five windows from 80 to 500 ms, the layer or step whose activity fits the "
        "grand average best is selected, with its sign. The score is the mean of the five "
        "correlations. Its interval covers items and, where there are several, participants."
    )

    def score(self, data: Material, responses: LayerValues, split: Split) -> dict[str, Score]:
        scores, test = {}, split.test_mask
        for name, window in WINDOWS.items():
            amplitudes = _average_window(data, *window)
            y_true, y_pred, layer = _predict_grand_average(responses, amplitudes, split)
            columns = pd.DataFrame({"model": y_pred, "human": y_true})
            samples = split.bootstrap_items(data.items, columns).correlate("model", "human")
            samples[1:] += _draw_participant_errors(y_pred[test], amplitudes[:, test], split)
            scores[f"r {name}"] = Score.from_samples(samples, selected_layer=layer)
        mean = np.mean([score.samples for score in scores.values()], axis=0)
        return {"r": Score.from_samples(mean)} | scores

    def compute_ceilings(self, data: Material) -> dict[str, float]:
        ceilings = {
            f"r {name}": compute_noise_ceiling(_average_window(data, *window))
            for name, window in WINDOWS.items()
        }
        return {"r": float(np.mean(list(ceilings.values())))} | ceilings

    def score_over_time(self, data: Material, responses: LayerValues, split: Split) -> pd.DataFrame:
        rows, radius = [], _SLIDING_WINDOW_WIDTH / 2
        for time in _SLIDING_WINDOW_CENTERS[data.arrays["times"][-1] >= _SLIDING_WINDOW_CENTERS]:
            amplitudes = _average_window(data, time - radius, time + radius)
            y_true, y_pred, layer = _predict_grand_average(responses, amplitudes, split)
            r = float(correlate(y_pred[split.test_mask], y_true[split.test_mask]))
            rows.append((time, r, compute_noise_ceiling(amplitudes), layer))
        return pd.DataFrame(rows, columns=["time", "value", "ceiling", "chosen"])


def _predict_grand_average(
    responses: LayerValues, amplitudes: np.ndarray, split: Split
) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the grand average, its prediction and the selected layer."""
    average = np.nanmean(amplitudes, axis=0)
    return average, *predict_from_best_layer(responses, average, split.validation_mask)


def _average_window(data: Material, start: float, end: float) -> np.ndarray:
    """Return mean amplitudes of shape (n_participants, n_items), centered per participant."""
    times = data.arrays["times"]
    values = data.arrays["waves"][..., (times >= start) & (times < end)].mean(axis=2)
    return values - np.nanmean(values, axis=1, keepdims=True)


def _draw_participant_errors(
    y_pred: np.ndarray, amplitudes: np.ndarray, split: Split
) -> np.ndarray:
    """Draw one normal error per resample, with the jackknife variance of r over participants."""
    if (n := len(amplitudes)) < 2:
        return np.zeros(split.n_resamples)
    averages = [np.nanmean(np.delete(amplitudes, index, 0), axis=0) for index in range(n)]
    r = correlate(y_pred, np.stack(averages, axis=1))
    rng = np.random.default_rng(derive_seed(split.seed, "participants"))
    return rng.normal(size=(split.n_resamples, n)) @ (r - r.mean()) * np.sqrt((n - 1) / n)


@cache
def load_dataset(path: Path) -> DataSet:
    """Run the Python file at `path`, and instantiate the `DataSet` subclass that it defines."""
    classes = [
        value
        for value in runpy.run_path(str(path), run_name="data_set").values()
        if isinstance(value, type) and issubclass(value, DataSet) and value.__module__ == "data_set"
    ]
    if len(classes) != 1 or not all(hasattr(classes[0], key) for key in ("title", "language")):
        raise InputError(
            f"{path}: define one subclass of DataSet, with a `title` and a `language`."
        )
    for old, new in _RENAMED_ATTRIBUTES.items():
        if hasattr(classes[0], old):
            raise InputError(f"{path}: DataSet has no attribute `{old}`. Rename it to `{new}`.")
    return classes[0]()
