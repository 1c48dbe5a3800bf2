"""Figure settings."""

from dataclasses import field
from pathlib import Path
from typing import Annotated

from brainlike.core.schema import Constraint, Frozen


class FigureConfig(Frozen):
    dpi: Annotated[int, Constraint(ge=30, le=1200)]
    """Resolution of the PNG files, and of raster images inside the PDF files."""
    condition_colours: Annotated[list[str], Constraint(min_length=1)]
    """One colour per condition, in their order."""
    component_colours: Annotated[list[str], Constraint(min_length=1)]
    """One colour per component, in their order."""


class FigureStyle(FigureConfig):
    """The settings that every figure step receives."""

    tiny: bool
    min_accuracy: float
    fonts: list[Path] = field(default_factory=list)
