"""Settings of `snakemake behaviour`."""

from pathlib import Path
from typing import Annotated, Literal

from brainlike.benchmarks.settings import DecisionColumns
from brainlike.core.schema import Constraint, Frozen


class Behaviour(Frozen):
    dataset: Literal["flp", "simulated"]
    """The French Lexicon Project, or simulated decisions for a test. `table` overrides it."""
    table: Path | None
    """Your own lexical decisions as CSV, TSV or xlsx, with one row per item."""
    columns: DecisionColumns
    language: str | None
    """The language of `table`; `null` is the study's `language`. Both datasets are French."""
    vocabulary: Annotated[int, Constraint(ge=20, le=100_000)] | None
    """The number of words that each reader is trained on; `null` is `model.vocabulary`."""
    frequency_power: Annotated[float, Constraint(gt=0, le=1)]
    """The balanced reader's value. The uniform reader has 0; otherwise both equal `model`."""
    resamples: Annotated[int, Constraint(ge=100, le=20_000)]
    """The number of bootstrap resamples of the items for each interval."""
