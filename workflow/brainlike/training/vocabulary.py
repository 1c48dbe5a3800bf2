"""Selection of a model's vocabulary from the lexicon."""

import csv
from pathlib import Path

import numpy as np

from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.core.spreadsheets import unescape_formula
from brainlike.training.models import ModelConfig


def read_lexicon(path: Path) -> dict[str, float]:
    with path.open(encoding="utf-8", newline="") as file:
        return {
            unescape_formula(row["word"]): float(row["frequency"])
            for row in csv.DictReader(file, delimiter="\t")
        }


def choose_vocabulary(
    lexicon: dict[str, float], required: list[str], size: int, choice: str, seed: int
) -> list[str]:
    """Return `required` and other words, `size` in all, in their random curriculum order.

    Vocabularies are nested: a larger one contains every smaller one.
    """
    if not len(required) <= size <= len(lexicon):
        raise InputError(
            f"A vocabulary of {size:,} words is not possible: the experiment has "
            f"{len(required):,} words and the lexicon {len(lexicon):,}. Choose a size between."
        )
    rng = np.random.default_rng(derive_seed(seed, "vocabulary"))
    others = sorted(lexicon.keys() - set(required), key=lambda word: (-lexicon[word], word))
    if choice == "sample":
        others = [others[index] for index in rng.permutation(len(others))]
    words = sorted(required) + others[: size - len(required)]
    return [words[index] for index in rng.permutation(size)]


def read_vocabulary(
    lexicon_file: Path,
    required_file: Path,
    excluded_file: Path | None,
    model: ModelConfig,
    seed: int,
) -> dict[str, float]:
    """Return the model's words in curriculum order, each with its frequency."""
    lexicon = read_lexicon(lexicon_file)
    for text in _read_lines(excluded_file) if excluded_file else []:
        lexicon.pop(text, None)
    words = choose_vocabulary(
        lexicon, _read_lines(required_file), model.vocabulary, model.vocabulary_choice, seed
    )
    return {word: lexicon[word] for word in words}


def _read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()
