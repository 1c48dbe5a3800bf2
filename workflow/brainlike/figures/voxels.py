"""Maps of the held-out correlation in each voxel, and the scores of the regions."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from nibabel import Nifti1Image, as_closest_canonical

from brainlike.core.tables import Table
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH
from brainlike.recordings.beta_images import Grid, load_map, read_mesh
from brainlike.recordings.participants import resolve_image_paths
from brainlike.recordings.voxels import POOLED, VoxelSet, load_voxel_sets

_MAX_MAP_COUNT, _MAX_SLICE_COUNT, _MAX_REGION_COUNT = 4, 7, 12
_FSAVERAGE_VERTEX_COUNTS = (10_242, 40_962, 163_842)  # each starts with fsaverage5's vertices
_BACKGROUND = "0.85"

type Mesh = tuple[np.ndarray, np.ndarray]


class DrawVoxels(FigureStep):
    regions: list[Table]
    maps: dict[str, Path]
    voxels: Path
    mesh: str | None
    has_covariates: bool

    def run(self) -> None:
        table, voxel_sets = pd.concat(self.regions), load_voxel_sets(self.voxels)
        models = table.groupby("model")["r"].mean().sort_values(ascending=False).index.tolist()
        drawable = [n for n, s in voxel_sets.items() if s.grid.affine or self._read_meshes(s)]
        pairs = [(model, name) for name in drawable for model in models]
        maps = self._load_maps(pairs[:_MAX_MAP_COUNT], voxel_sets)
        regions = table.groupby("region")["r"].max().sort_values(ascending=False).index
        notes = []
        if len(pairs) > _MAX_MAP_COUNT:
            notes.append(f"{_MAX_MAP_COUNT} of {len(pairs)} maps are shown, the best model first.")
        if len(regions) > _MAX_REGION_COUNT:
            notes.append(f"The {_MAX_REGION_COUNT} best of {len(regions)} regions are shown.")
        if not maps:
            notes.append("Set recordings.mesh to draw the maps on their surface.")
        regions = regions[:_MAX_REGION_COUNT]

        is_single_slice = all(s.grid.affine and 1 in s.grid.shape for s in voxel_sets.values())
        column_count = min(3, len(maps)) if is_single_slice else 1
        row_count = -(-len(maps) // column_count)
        row_height = 2.2 if is_single_slice and column_count < 3 else 1.45
        heights = [row_height * row_count + 0.01, 0.7 + len(regions) * (0.1 + 0.07 * len(models))]
        figure = Figure((PAGE_WIDTH, sum(heights)), layout="constrained")
        top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
        label = "Held-out r" + ", beyond the covariates" * self.has_covariates
        if maps:
            self._draw_maps(top, maps, (row_count, column_count))
        axes = bottom.subplots()
        _draw_regions(axes, table, regions, models)
        axes.set_xlabel(f"{label}: mean over voxels")
        axes.set_title(f"{chr(ord('A') + len(maps))}  Regions", loc="left")
        self.save(figure, table, "user", notes)

    def _load_maps(
        self, pairs: list[tuple[str, str]], voxel_sets: dict[str, VoxelSet]
    ) -> list[tuple[str, VoxelSet, np.ndarray]]:
        """Return the title, voxels and values of each map, ending with any noise ceiling."""
        stems = [(model, name, self.maps[model] / f"{name}_r") for model, name in pairs]
        for model, name in pairs[:1]:
            if any(p.name.startswith(f"{name}_ceiling") for p in self.maps[model].iterdir()):
                stems.append(("noise ceiling", name, self.maps[model] / f"{name}_ceiling"))
        return [
            (
                title if name == POOLED or len(voxel_sets) == 1 else f"{title}, {name}",
                voxel_sets[name],
                load_map(stem, voxel_sets[name].grid),
            )
            for title, name, stem in stems
        ]

    def _draw_maps(
        self,
        figure: SubFigure,
        maps: list[tuple[str, VoxelSet, np.ndarray]],
        shape: tuple[int, int],
    ) -> None:
        limit = max(np.nanmax(np.abs(values), initial=0.05) for *_, values in maps)
        colours = ScalarMappable(
            Normalize(-limit, limit), colormaps["RdBu_r"].with_extremes(bad=_BACKGROUND)
        )
        panels = figure.subplots(*shape, squeeze=False).ravel()
        for axes in panels:
            axes.set_axis_off()
        for index, (title, voxel_set, values) in enumerate(maps):
            panels[index].set_title(f"{chr(ord('A') + index)}  {title}", loc="left")
            if voxel_set.grid.affine:
                _draw_slices(panels[index], voxel_set.grid, values, colours)
            else:
                hemispheres = voxel_set.grid.split_hemispheres(values)
                _draw_surfaces(panels[index], self._read_meshes(voxel_set), hemispheres, colours)
        figure.colorbar(colours, ax=panels, label="r", shrink=0.8 / shape[0], aspect=12, pad=0.02)

    def _read_meshes(self, voxel_set: VoxelSet) -> dict[str, Mesh]:
        """Return the user's surfaces, or fsaverage5's if they fit, or none."""
        counts = dict(zip(voxel_set.grid.hemispheres or [], voxel_set.grid.shape, strict=True))
        if self.mesh:
            paths = resolve_image_paths(self.mesh, voxel_set.participants[0])
            return {name: read_mesh(paths[name], count) for name, count in counts.items()}
        if not {*counts.values()} <= {*_FSAVERAGE_VERTEX_COUNTS}:
            return {}
        from nilearn.datasets import load_fsaverage  # slow to import

        parts = load_fsaverage("fsaverage5")["inflated"].parts
        return {name: (parts[name].coordinates, parts[name].faces) for name in counts}


def _draw_slices(axes: Axes, grid: Grid, values: np.ndarray, colours: ScalarMappable) -> None:
    """Draw evenly spaced slices side by side. They are axial, unless another axis has size 1."""
    volume = values.reshape(grid.shape, order="F")
    image = as_closest_canonical(Nifti1Image(volume, np.array(grid.affine)))
    volume, affine = image.get_fdata(), image.affine
    axis = volume.shape.index(1) if 1 in volume.shape[:2] else 2
    voxels = np.argwhere(np.isfinite(volume))
    if not len(voxels):
        return
    box = tuple(map(slice, voxels.min(axis=0), voxels.max(axis=0) + 1, strict=True))
    indices = np.unique(voxels[:, axis])
    if len(indices) > _MAX_SLICE_COUNT:
        indices = indices[np.linspace(0, len(indices) - 1, _MAX_SLICE_COUNT + 2, dtype=int)[1:-1]]
    extents = (np.ptp(voxels, axis=0) + 1) * image.header.get_zooms()
    width, height = np.delete(extents, axis)
    for column, index in enumerate(indices):
        left, centre = 1.05 * width * column, voxels.mean(axis=0)
        centre[axis] = index
        axes.imshow(
            volume[box].take(index - box[axis].start, axis).T,
            colours.cmap,
            Normalize(*colours.get_clim()),
            origin="lower",
            extent=(left, left + width, 0, height),
            interpolation="none",
        )
        label = f"{'xyz'[axis]} = {affine[axis] @ [*centre, 1]:.0f} mm".replace("-", "−")
        axes.text(left + width / 2, -0.03 * height, label, ha="center", va="top", fontsize=6)
    axes.text(0.02 * width, 0.98 * height, "L" if axis else "P", va="top", fontsize=6)
    axes.set(xlim=(0, left + width), ylim=(0, height), anchor="W")


def _draw_surfaces(
    axes: Axes, meshes: dict[str, Mesh], values: dict[str, np.ndarray], colours: ScalarMappable
) -> None:
    """Draw the lateral, medial and ventral view of each hemisphere, in orthographic projection."""
    left = 0.0
    for name, (coordinates, triangles) in meshes.items():
        side = 1 if name == "right" else -1
        # The rows of a view are the directions to the right, upwards and to the viewer.
        views = {
            "lateral": [[0, side, 0], [0, 0, 1], [side, 0, 0]],
            "medial": [[0, -side, 0], [0, 0, 1], [-side, 0, 0]],
            "ventral": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
        }
        face_colours = colours.to_rgba(values[name][triangles].mean(axis=1))[:, :3]
        for view, rotation in views.items():
            points = coordinates @ np.transpose(rotation)
            points = points - [points[:, 0].min() - left, np.median(points[:, 1]), 0]
            corners = points[triangles]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            light = np.abs(normals[:, 2:]) / np.linalg.norm(normals, axis=1)[:, None].clip(1e-9)
            order = corners[..., 2].mean(axis=1).argsort()
            shaded = (face_colours * (0.65 + 0.35 * light))[order]
            faces = PolyCollection(list(corners[order, :, :2]), color=shaded, linewidth=0.1)
            axes.add_collection(faces).set_rasterized(True)
            centre, transform = (left + points[:, 0].max()) / 2, axes.get_xaxis_transform()
            axes.text(centre, 0, f"{name} {view}", ha="center", va="top", transform=transform)
            left = points[:, 0].max() + 0.08 * np.ptp(coordinates)
    axes.margins(0.01)
    axes.autoscale_view()
    axes.set(aspect="equal", anchor="W")


def _draw_regions(axes: Axes, table: pd.DataFrame, regions: pd.Index, models: list[str]) -> None:
    table = table.assign(y=regions.get_indexer(table["region"])).query("y >= 0")
    for index, model in enumerate(models):
        rows, colour = table[table["model"] == model], f"C{index}"
        y = rows["y"] + 0.7 * ((index + 0.5) / len(models) - 0.5)
        if table["participant"].nunique() == 1:
            axes.hlines(y, rows["low"], rows["high"], colour)
        axes.plot(rows["r"], y, "o", color=colour, markersize=3.5, label=model)
    if len(ceilings := table.groupby("y")["noise_ceiling"].mean().dropna()):
        span = ceilings.index - 0.4, ceilings.index + 0.4
        axes.vlines(ceilings, *span, "0.5", linewidth=2, label="noise ceiling")
    axes.axvline(0, color="k", linewidth=0.5)
    axes.set_yticks(range(len(regions)), regions)
    axes.set_ylim(len(regions) - 0.5, -0.5)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.3)
