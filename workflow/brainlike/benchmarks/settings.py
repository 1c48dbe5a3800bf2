"""Settings of a user's lexical decision table."""

from pathlib import Path

from brainlike.core.schema import Frozen, Label


class DecisionColumns(Frozen):
    item: Label = "item"
    """The column with the word or pseudoword."""
    rt: Label = "rt"
    """The column with its mean reaction time, in any unit of time."""
    err: Label = "err"
    """The optional column with its error rate, as a proportion or a percentage."""
    lexicality: Label = "lexicality"
    """The optional column that says `word` or `pseudoword`. Without it, the word list decides."""

    def __post_init__(self) -> None:
        if len({name.casefold() for name in vars(self).values()}) < len(vars(self)):
            raise ValueError("two keys name the same column. Each key needs a distinct column.")


class DecisionTable(Frozen):
    table: Path
    """Lexical decisions as CSV, TSV or xlsx, with one row per item."""
    language: str | None = None
    """The language of the items; `null` is the study's `language`."""
    columns: DecisionColumns = DecisionColumns()


class DecisionSubset(Frozen):
    """The words or the pseudowords of the entry `name` of `people.decisions`."""

    name: str
    source: DecisionTable
    language: str
    pseudowords: bool
