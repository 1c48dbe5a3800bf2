"""One participant's voxels: correlation maps, and a real scan beside its predictions."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from nilearn.plotting import plot_img

from brainlike.core.errors import InputError
from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, format_signed
from brainlike.studies.story.report_text import SIMULATION_WARNING
from brainlike.studies.story.representations import HIDDEN, MAPPED_METHODS, MEMORY, get_map_name

_SLICE_COUNT = 5
_COLOURMAP = "RdBu_r"


def draw_maps(directory: Path, *, oriented: bool) -> Figure:
    """Plot axial slices of the maps in `directory`. If `oriented`, label their z coordinates."""
    # Each group has its own colour scale, as ridge shrinks predictions.
    groups = {
        "Held-out r": {method: get_map_name("r", method) for method in MAPPED_METHODS},
        "Signal": {"real scan": get_map_name("real")},
        "Predicted signal": {
            f"predicted from\n{m}": get_map_name("predicted", m) for m in (MEMORY, HIDDEN)
        },
    }
    row_count = sum(map(len, groups.values()))
    figure = Figure(figsize=(PAGE_WIDTH, 1.15 * row_count))
    margins: dict[str, Any] = {"left": 0.15, "right": 0.93, "bottom": 0.01, "top": 0.97}
    grid = figure.add_gridspec(row_count, 2, width_ratios=[60, 1], wspace=0.05, **margins)
    r_image: Any = nib.load(directory / get_map_name("r", MEMORY))
    voxel_mask = r_image.get_fdata() != 0
    z_values = nib.affines.apply_affine(r_image.affine, np.argwhere(voxel_mask))[:, 2]
    cuts = np.unique(np.quantile(z_values, np.linspace(0.1, 0.9, _SLICE_COUNT), method="nearest"))
    row = 0
    for unit, files in groups.items():
        images: dict[str, Any] = {name: nib.load(directory / file) for name, file in files.items()}
        values = np.array([image.get_fdata()[voxel_mask] for image in images.values()])
        limit = np.quantile(np.abs(values), 0.995)
        scale = ScalarMappable(Normalize(-limit, limit), _COLOURMAP)
        colorbar_axes = figure.add_subplot(grid[row : row + len(files), 1])
        figure.colorbar(scale, colorbar_axes, label=unit)
        for name, image in images.items():
            axes = figure.add_subplot(grid[row, 0])
            axes.text(-0.02, 0.5, name, ha="right", va="center", transform=axes.transAxes)
            display = plot_img(
                image,
                cut_coords=list(cuts),
                display_mode="z",
                figure=figure,
                axes=axes,
                threshold=1e-9 * limit,
                cmap=_COLOURMAP,
                vmin=-limit,
                vmax=limit,
                colorbar=False,
                annotate=False,
                resampling_interpolation="nearest",
            )
            if oriented and row == 0:
                for z, cut in display.axes.items():
                    cut.ax.set_title(f"z = {format_signed(z, 0)} mm")
            row += 1
    return figure


class DrawStoryMaps(FigureStep):
    """Draw one participant's correlation maps, and a real scan beside its predictions."""

    maps: Path
    regions: Table
    participant: str | None
    oriented: bool
    data: str

    def run(self) -> None:
        regions = self.regions
        participants = sorted(path.name for path in self.maps.iterdir() if path.is_dir())
        name = self.participant or participants[0]
        if name not in participants:
            raise InputError(
                f"story.shown: {name} was excluded. Use one of {', '.join(participants)}."
            )
        figure = draw_maps(self.maps / name, oriented=self.oriented)
        side = "Left is on the left" if self.oriented else "The file does not say which is left"
        table = regions[regions["participant"] == name]
        notes = [f"Participant {name}. {side}."]
        self.save(figure, table, data=self.data, notes=notes, simulation=SIMULATION_WARNING)
