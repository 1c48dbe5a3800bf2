"""How models are compared with the brain."""

from dataclasses import field
from typing import Annotated

from brainlike.core.schema import Constraint, Frozen, Label, Labels


class Spillover(Frozen):
    within: Label
    """The column of the stimulus table, such as the sentence, that a lag does not cross."""
    position: Label | None = None
    """The column that numbers the stimuli of a group consecutively. By default the row order."""
    lags: Annotated[int, Constraint(ge=1, le=10)] = 1
    """How many earlier stimuli enter the regression."""


class Statistics(Frozen):
    alpha: Annotated[float, Constraint(gt=0, lt=1)]
    """False discovery rate of every family of tests."""
    min_accuracy: Annotated[float, Constraint(ge=0, le=1)]
    """A model trained on words that reads less than this is flagged and supports no claim."""
    random_items: bool = True
    """Let items, as well as participants, be random in the mixed models. `false` is the paper's
    model, which finds chance differences between items far too often."""
    paired: bool
    """Pair the stimuli of two conditions, in the order of their ids, in the layers' t-tests."""
    groups: Labels = field(default_factory=list)
    """Columns of the stimulus table with further sampled units, such as `[sentence, cue]`.
    Intervals and p-values then generalize over these too."""
    spillover: Spillover | None = None
    """Add the predictors and covariates of earlier stimuli to the regression."""
