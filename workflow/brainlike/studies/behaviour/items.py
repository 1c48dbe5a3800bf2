"""Read or simulate the lexical decisions, and select their items."""

import logging
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from brainlike.benchmarks.decisions import (
    IN_VOCABULARY,
    read_flp,
    read_user_decisions,
    select_items,
)
from brainlike.benchmarks.settings import DecisionColumns
from brainlike.core.errors import InputError
from brainlike.core.files import derive_seed
from brainlike.core.step import Step
from brainlike.stats.correlation import zscore
from brainlike.stimuli.display import StimulusRenderer
from brainlike.stimuli.frequencies import read_frequencies
from brainlike.stimuli.generate import TrigramModel
from brainlike.stimuli.settings import Canvas, LexiconConfig, RenderingConfig
from brainlike.stimuli.word_statistics import WordList
from brainlike.stimuli.writing import count_letters

log = logging.getLogger(__name__)

_SIMULATED_WORD_COUNT = 150
_POOL_SIZE = 5000
_MAX_ATTEMPTS = 100_000


class ListDecisionItems(Step):
    """Read the lexical decisions, and select the test items and the training words."""

    decisions: list[Path]
    dataset: str
    columns: DecisionColumns
    language: str
    lexicon_config: LexiconConfig
    vocabulary: int
    canvas: Canvas
    rendering: RenderingConfig
    seed: int

    def run(self) -> None:
        language, lexicon_config, seed = self.language, self.lexicon_config, self.seed
        words = WordList(read_frequencies(language, lexicon_config), language, lexicon_config)
        match self.dataset:
            case "flp":
                decisions = read_flp(*self.decisions)
            case "user":
                decisions = read_user_decisions(self.decisions[0], vars(self.columns))
            case _:
                decisions = simulate_decisions(words.frequencies, seed)

        items, excluded, lexicon = select_items(
            decisions,
            words,
            lambda texts: StimulusRenderer(texts, self.canvas, self.rendering, seed).fits,
            vocabulary=self.vocabulary,
            seed=seed,
        )
        self.write(item_table=items, excluded=excluded)
        self.write(lexicon=pd.DataFrame(lexicon.items(), columns=["word", "frequency"]))
        training_words = items["text"][items["group"] == IN_VOCABULARY]
        self.output("words").write_text("".join(f"{word}\n" for word in training_words), "utf-8")
        log.info(
            "%d items selected; %d excluded: %s", len(items), len(excluded), self.output("excluded")
        )


def simulate_decisions(frequencies: Mapping[str, float], seed: int) -> pd.DataFrame:
    """Simulate decisions from the items alone, never from a network.

    Reaction time and error rate increase with length, rarity and pseudoword status.
    """
    random = Random(derive_seed(seed, "simulated decisions"))
    pool = list(islice(frequencies, _POOL_SIZE))
    spelling = TrigramModel(pool)
    pseudowords: set[str] = set()
    for _ in range(_MAX_ATTEMPTS):
        text = spelling.sample(random, count_letters(random.choice(pool)))
        if text and text not in frequencies:
            pseudowords.add(text)
        if len(pseudowords) == _SIMULATED_WORD_COUNT <= len(pool):
            break
    else:
        raise InputError("behaviour.dataset: the word list is too short for simulated decisions.")
    words = random.sample(pool, _SIMULATED_WORD_COUNT)
    items = [*words, *sorted(pseudowords)]

    rng = np.random.default_rng(random.getrandbits(64))
    rarity = np.r_[
        -zscore(np.log([frequencies[word] for word in words])), np.ones(_SIMULATED_WORD_COUNT)
    ]
    difficulty = (
        rarity + 0.5 * zscore(list(map(count_letters, items))) + rng.normal(size=len(items))
    )
    return pd.DataFrame(
        {
            "item": items,
            "rt": 700 + 50 * difficulty,
            "err": rng.binomial(25, 1 / (1 + np.exp(3 - 0.5 * difficulty))) / 25,
            "is_word": np.arange(len(items)) < _SIMULATED_WORD_COUNT,
        }
    )
