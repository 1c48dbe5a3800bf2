"""Predictors: columns, tables, feature matrices and language models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from brainlike.core.schema import Constraint, Frozen, Label, Labels
from brainlike.networks.settings import select_layers


class Predictor(Frozen):
    column: Label | None = None
    """A column of the stimulus table. `name: COLUMN` is short for this."""
    table: Path | None = None
    """A table with the stimuli's id, and a column for each prediction."""
    features: Path | None = None
    """A pattern for each stimulus: a table with the id, or an `.npz` of `ids` and `features`."""
    language_model: str | None = None
    """A Hugging Face model that predicts the next word, such as `openai-community/gpt2`."""
    context: Label | None = None
    """The stimulus table's column with the prime or sentence that comes before the text."""
    context_group: Label | None = None
    """For running text: a column such as the story. The context is the group's earlier texts."""
    context_position: Label | None = None
    """The column that orders the texts of a `context_group`. By default the table's row order."""
    layers: Labels | None = None
    """Use only these columns of a `table`, or layers of a language model, such as `surprisal`."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.column, self.table, self.features, self.language_model))) != 1:
            raise ValueError("give one of `column`, `table`, `features` and `language_model`.")
        for key in ("context", "context_group"):
            if getattr(self, key) and not self.language_model:
                raise ValueError(f"`{key}` is only for a `language_model`.")
        if self.context and self.context_group:
            raise ValueError("give either `context` or `context_group`, not both.")
        if self.context_position and not self.context_group:
            raise ValueError("`context_position` needs `context_group`.")

    def select_names(self, names: Iterable[str]) -> list[str]:
        return select_layers(names, self.layers)

    @property
    def file(self) -> Path | None:
        return self.table or self.features


def _expand_column_shorthand(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


PredictorEntry = Annotated[Predictor, Constraint(before=_expand_column_shorthand)]
