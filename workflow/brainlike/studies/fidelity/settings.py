"""Settings of `snakemake fidelity`."""

from dataclasses import field
from typing import Annotated, Any

from brainlike.core.schema import Constraint, Frozen, Name

BASELINE_ROW = "whole"


class AblationConfig(Frozen):
    label: str
    """The name of the row in the figure and the tables."""
    model: dict[str, Any] = field(default_factory=dict)
    """Keys of `model` that differ."""
    text: dict[str, Any] = field(default_factory=dict)
    """Keys of `training.text` that differ."""
    activity: dict[str, Any] = field(default_factory=dict)
    """Keys of `activity` that differ. They need no further training."""
    resolution: Annotated[float, Constraint(gt=0, le=4)] = 1
    """Factor on the width, height and zoom of the canvas."""
    canvas_height: Annotated[int, Constraint(ge=16, le=1024)] | None = None
    """Another height of the canvas, in the paper's pixels."""
    stimulus_noise: Annotated[float, Constraint(ge=0)] = 1
    """Factor on `stimuli.pixel_noise`."""
    symbols: Annotated[str, Constraint(min_length=1)] | None = None
    """Shapes that replace the ten symbols of the experiment."""
    seeds: Annotated[int, Constraint(ge=1, le=100)] | None = None
    """The number of seeds of this row, if it differs from `fidelity.seeds`."""


class FidelityConfig(Frozen):
    model: dict[str, Any]
    """Keys of `model` in which the baseline of all rows differs from `final`."""
    seeds: Annotated[int, Constraint(ge=1, le=100)]
    """Training runs per row. A claim needs at least two to hold or fail."""
    ingredients: dict[Name, AblationConfig | None]
    """The rows, each one change to the baseline or its stimuli. `null` drops a row."""
