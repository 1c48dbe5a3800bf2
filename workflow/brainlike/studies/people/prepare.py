"""Read each data set's items, and list the training words of each language."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, load_dataset
from brainlike.benchmarks.decision_dataset import UserDecisions
from brainlike.benchmarks.items import read_items
from brainlike.benchmarks.settings import DecisionSubset
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.stimuli.frequencies import read_frequencies
from brainlike.stimuli.lexicon import select_lexicon
from brainlike.stimuli.settings import LexiconConfig
from brainlike.stimuli.writing import apply_letter_case


def build_dataset(definition: Path, subset: DecisionSubset | None) -> DataSet:
    """Return the data set of a user's decision table, or else that of the file `definition`."""
    return UserDecisions(subset) if subset else load_dataset(definition)


class DatasetsStep(Step):
    """A step on several data sets."""

    item_tables: dict[str, Table]
    definitions: list[Path]
    decisions: dict[str, DecisionSubset]

    @cached_property
    def datasets(self) -> dict[str, DataSet]:
        return {
            name: build_dataset(path, self.decisions.get(name))
            for name, path in zip(self.item_tables, self.definitions, strict=True)
        }


class GatherItems(Step):
    definition: Path
    data_files: list[Path]
    context: Context
    code_fingerprint: str
    """Of the built-in data sets, so that a change to them reruns the step."""
    subset: DecisionSubset | None = None

    def run(self) -> None:
        dataset = build_dataset(self.definition, self.subset)
        data = read_items(dataset, self.definition, self.data_files, self.context)
        self.write(item_table=data.items, excluded=data.excluded)
        np.savez(self.output("arrays"), allow_pickle=False, **data.arrays)


class ListWords(Step):
    """The readers are trained on every word of the data sets, and on none of their other texts."""

    item_tables: list[Table]
    language: str
    lexicon_config: LexiconConfig

    def run(self) -> None:
        items, language, config = pd.concat(self.item_tables), self.language, self.lexicon_config

        def apply_case(texts: pd.Series) -> set[str]:
            return {
                apply_letter_case(text, language, config.letter_case) for text in texts.dropna()
            }

        words = apply_case(items["text"][items["taught"]])
        all_texts = apply_case(items.filter(["text", "other"]).stack())
        lexicon = select_lexicon(read_frequencies(language, config), language, config, words)
        self.write(lexicon=pd.DataFrame(lexicon.frequencies.items(), columns=["word", "frequency"]))
        for name, texts in {"words": words, "untaught": all_texts - words}.items():
            self.output(name).write_bytes("".join(f"{text}\n" for text in sorted(texts)).encode())
