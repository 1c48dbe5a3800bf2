"""Layer values that need no image: text baselines, the user's tables and activation arrays."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.items import WORD_STATISTICS, encode_statistics
from brainlike.benchmarks.split import LayerValues
from brainlike.core.columns import read_feature_columns
from brainlike.core.errors import InputError
from brainlike.core.user_tables import format_row_errors, read_user_table
from brainlike.stimuli.word_statistics import compute_edit_distance
from brainlike.stimuli.writing import normalize_word

TEXT_BASELINES = ("all text statistics", "length and frequency", "edit distance")
_KEY_COLUMNS = ["language", "text", "other"]


def index_texts(items: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Return the index of each `text` and then of each `other`, and the texts that they index.

    Only pairs are deduplicated, as single items with one text may differ in their condition.
    """
    if "other" not in items:
        return np.arange(len(items)), items["text"].tolist()
    indices, texts = pd.factorize(items[["text", "other"]].to_numpy().ravel("F"))
    return indices, texts.tolist()


def compute_cosine_similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cosine of each pair of rows. It is 0 if either row is all zeros."""
    norms = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    return (a * b).sum(axis=-1) / np.where(norms > 0, norms, np.inf)


def reduce_activations(items: pd.DataFrame, activations: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Reduce activations, with rows as in `index_texts`, to shape (n_items, n_layers).

    A single text gets the layer's L2 norm, and a pair the cosine similarity. A layer of one
    feature, such as surprisal, is used as it is for single texts and is skipped for pairs.
    """
    indices, values = index_texts(items)[0], {}
    for layer, array in activations.items():
        is_scalar = array.shape[1] == 1
        if "other" not in items:
            values[layer] = array[:, 0] if is_scalar else np.linalg.norm(array, axis=1)
        elif not is_scalar:
            values[layer] = compute_cosine_similarity(*np.split(array[indices], 2))
    return pd.DataFrame(values)


def compute_text_baselines(items: pd.DataFrame) -> dict[str, LayerValues]:
    """Return each of `TEXT_BASELINES`. For single texts, the first two are regressions."""
    if is_single := "other" not in items:
        lexical = encode_statistics(items[["length", "frequency"]])
        edits, combined = items[["neighbours", "old20"]], encode_statistics(items[WORD_STATISTICS])
    else:
        pairs = items[["text", "other"]].map(str.casefold).to_numpy().tolist()
        lexical = pd.DataFrame({"difference in length": [-abs(len(a) - len(b)) for a, b in pairs]})
        edits = pd.DataFrame(
            {
                name: [-compute_edit_distance(*pair, swaps=swaps) for pair in pairs]
                for name, swaps in (("edits", False), ("edits and swaps", True))
            }
        )
        combined = edits.join(lexical)
    values = LayerValues(combined, is_single), LayerValues(lexical, is_single), LayerValues(edits)
    return dict(zip(TEXT_BASELINES, values, strict=True))


def read_model_table(path: Path) -> pd.DataFrame:
    """Return the numeric columns, indexed by `language, text, other`. Language "" matches any."""
    cells = read_user_table(path, ["text"], ["language", "other"], all_columns=True)
    keys = cells.reindex(columns=_KEY_COLUMNS, fill_value="")
    values = read_feature_columns(cells.drop(columns=_KEY_COLUMNS, errors="ignore"), path)
    for key in ("text", "other"):
        keys[key] = list(map(normalize_word, keys[key], keys["language"], strict=True))
    empty_rows = keys.index[keys["text"] == ""]
    if errors := format_row_errors(path, ((row, "text is empty.") for row in empty_rows)):
        raise InputError(*errors)
    keys["language"] = keys["language"].str.lower()
    is_unique = ~pd.concat([keys, values], axis=1).duplicated()
    conflicts = cells["text"][is_unique][keys[is_unique].duplicated()]
    message = "has other values in an earlier row. Texts are matched case-insensitively."
    if errors := format_row_errors(
        path, ((row, f"{t!r} {message}") for row, t in conflicts.items())
    ):
        raise InputError(*errors)
    return values[is_unique].set_axis(pd.MultiIndex.from_frame(keys[is_unique]))


def lookup_table_values(
    table: pd.DataFrame, items: pd.DataFrame, language: str
) -> LayerValues | str:
    """Return the table's values for `items`, or else the first text that is missing from it.

    If the table does not list every pair, pairs get the cosine similarity of their texts' rows.
    """

    def find_rows(texts: pd.Series, others: pd.Series | None = None) -> np.ndarray:
        pairs = list(zip(texts, [""] * len(texts) if others is None else others, strict=True))
        specific, fallback = (
            table.index.get_indexer(
                [(code, normalize_word(a, code), normalize_word(b, code)) for a, b in pairs]
            )
            for code in (language, "")
        )
        return np.where(specific >= 0, specific, fallback)

    if (rows := find_rows(items["text"], items.get("other"))).min() >= 0:
        return LayerValues(table.iloc[rows].reset_index(drop=True))
    texts = pd.concat([cells for _, cells in items.filter(["text", "other"]).items()])
    if (rows := find_rows(texts)).min() < 0:
        return str(texts.iloc[rows.argmin()])
    similarity = compute_cosine_similarity(*np.split(table.to_numpy()[rows], 2))
    return LayerValues(pd.DataFrame({"pattern": similarity}))
