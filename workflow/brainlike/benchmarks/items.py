"""Read and validate a data set's items, and render their texts as images."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.neighbourhood import compute_old20
from brainlike.benchmarks.split import Split, assign_quarters
from brainlike.core.errors import InputError
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.frequency_lookup import add_missing_indicator
from brainlike.stimuli.settings import Canvas, RenderingConfig
from brainlike.stimuli.word_statistics import WordList, count_neighbours
from brainlike.stimuli.writing import apply_letter_case, count_letters

MIN_ITEMS, MAX_ITEMS = 20, 50_000
WORD_STATISTICS = ["length", "frequency", "neighbours", "old20"]
_SIZE_FACTORS = np.linspace(1, 0.5, 11)


def read_items(dataset: DataSet, definition: Path, files: list[Path], context: Context) -> Material:
    """Read a data set's items from its data `files`. Errors name the file `definition`.

    The items get the columns `id, condition, taught, quarter` and, unless they are pairs,
    `WORD_STATISTICS`, where the data set does not provide them. `frequency` is NaN for a text that
    the word list lacks. Pairs that span both halves are dropped.
    """
    data = dataset.read(files, context)
    items = data.items.reset_index(drop=True)
    if error := _find_item_error(items, requires_value=type(dataset).score is DataSet.score):
        raise InputError(f"{definition}: {error}")
    # A text that cannot be rendered raises here, before any training.
    case = context.lexicon.letter_case
    ItemRenderer(items, dataset.language, case, context.canvas, context.rendering, context.seed)
    default_columns = {
        "id": items["text"] + (" " + items["other"] if "other" in items else ""),
        "condition": "",
        "taught": True,
        "quarter": assign_quarters(items, primed=dataset.primed),
    }
    items = items.assign(**{key: v for key, v in default_columns.items() if key not in items})
    if "other" not in items:
        items = items.join(
            _compute_statistics(items, context.words).drop(columns=items.columns, errors="ignore")
        )
    items = items[items["quarter"] >= 0].reset_index(drop=True)
    try:
        Split.from_quarters(items["quarter"], "untouched", 0, 0)
    except InputError as split_error:
        raise InputError(f"{definition}: has {split_error.errors[0]}") from None
    return replace(data, items=items)


def _compute_statistics(items: pd.DataFrame, words: WordList) -> pd.DataFrame:
    """Return `WORD_STATISTICS`. Neighbours are at least as frequent as the lexicon's last word."""
    texts = items["text"].map(words.to_display)
    min_frequency = min(words.select_most_frequent().values())
    vocabulary = {word for word, value in words.frequencies.items() if value >= min_frequency}
    vocabulary -= set(texts) - set(texts[items["taught"].astype(bool)])
    statistics = {
        "length": texts.map(count_letters),
        "frequency": words.lookup.get_log_frequencies(texts),
        "neighbours": np.log1p(count_neighbours(texts.tolist(), vocabulary)),
        "old20": compute_old20(texts.tolist(), vocabulary),
    }
    return pd.DataFrame(statistics)


def encode_statistics(statistics: pd.DataFrame) -> pd.DataFrame:
    """Return regressors without NaN: a column with missing values also gets an indicator."""
    columns: dict[object, np.ndarray] = {}
    for name, values in statistics.dropna(axis=1, how="all").items():
        regressors = add_missing_indicator(values.to_numpy(float)).T
        columns |= dict(zip([name, f"missing {name}"], regressors, strict=False))
    return pd.DataFrame(columns, statistics.index)


def _find_item_error(items: pd.DataFrame, *, requires_value: bool) -> str | None:
    if missing := [name for name in ["text"] + ["value"] * requires_value if name not in items]:
        return f"the items need a column `{missing[0]}`."
    if not MIN_ITEMS <= len(items) <= MAX_ITEMS:
        return f"must have {MIN_ITEMS} to {MAX_ITEMS:,} items, got {len(items):,}."
    for name, cells in items.filter(["text", "other"]).items():
        if len(empty := cells.index[[not (isinstance(c, str) and c.strip()) for c in cells]]):
            return f"item {empty[0] + 1} has no {name}. pandas may have parsed a word as NaN."
    values = pd.to_numeric(items["value"], errors="coerce") if "value" in items else np.zeros(1)
    if len(invalid := np.flatnonzero(~np.isfinite(values))):
        return f"the value of {items['text'][invalid[0]]!r} is not a finite number. Drop the item."
    return None


class ItemRenderer:
    """Renders a data set's texts in one font size, at which the longest fits on the canvas.

    It must fit in the central `visible_fraction` of the width, for a network that crops its input.
    """

    def __init__(
        self,
        items: pd.DataFrame,
        language: str,
        letter_case: str,
        canvas: Canvas,
        rendering: RenderingConfig,
        seed: int,
        visible_fraction: float = 1,
    ) -> None:
        self._texts = {
            text: apply_letter_case(text, language, letter_case)
            for text in np.unique(items.filter(["text", "other"]).to_numpy(str)).tolist()
        }
        texts = sorted(self._texts.values(), key=len, reverse=True)
        visible = replace(canvas, width=round(visible_fraction * canvas.width))
        for factor in _SIZE_FACTORS:
            scaled = replace(rendering, capital_height=factor * rendering.capital_height)
            fits = StimulusRenderer(texts, visible, scaled, seed).fits
            if not (too_long := next((text for text in texts if not fits(text)), None)):
                break
        else:
            raise InputError(
                f"{too_long!r} is too long for a canvas of {canvas.width} pixels. Increase "
                "canvas.width."
            )
        self._display = StimulusRenderer(texts, canvas, scaled, seed)
        self._cache: dict[Stimulus, np.ndarray] = {}

    def render_item(self, text: str, item_id: str = "", condition: str = "") -> np.ndarray:
        if (stimulus := Stimulus(item_id, text, condition, self._texts[text])) not in self._cache:
            self._cache[stimulus] = self._display.draw(stimulus)
        return self._cache[stimulus]
