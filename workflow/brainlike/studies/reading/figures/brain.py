"""Maps on the inflated fsaverage brain, seen from the side. No display is needed."""

from functools import cache

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import TriMesh
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.tri import Triangulation

from brainlike.recordings.template import find_nearest_vertices, load_surface

_COLORMAP = ListedColormap(mpl.colormaps["YlOrRd"](np.linspace(0.2, 0.95, 256)))
# From a little behind and below, which shows the occipital pole and the ventral stream.
_VIEW_DIRECTION = np.array([1, -0.3, -0.3])


def create_colour_scale(low: float, high: float) -> ScalarMappable:
    """Values below `low` are transparent."""
    return ScalarMappable(Normalize(low, high if high > low else low + 1e-3), _COLORMAP)


def draw_brain(
    axes: Axes, hemisphere: str, vertices: np.ndarray, values: np.ndarray, scale: ScalarMappable
) -> None:
    """Draw `values`, given at `vertices` of one hemisphere. NaN is transparent."""
    mesh, shading = _project_surface(hemisphere)
    distances, rows = find_nearest_vertices(vertices, np.arange(len(shading)), hemisphere, count=6)
    weights = np.exp(-0.5 * (distances / (0.4 * np.median(distances[:, 2]))) ** 2) + 1e-12
    strength = np.average(np.nan_to_num(np.asarray(scale.norm(values)), nan=-1)[rows], 1, weights)
    cortex = 0.8 - 0.12 * np.tanh(15 * load_surface("curv", hemisphere)[0])
    opacity = np.clip(strength / 0.15, 0, 1)[:, None]
    colours = (1 - opacity) * cortex[:, None] + opacity * _COLORMAP(strength)[:, :3]
    axes.add_collection(TriMesh(mesh, facecolors=colours * shading[:, None], rasterized=True))
    axes.set(xlim=(mesh.x.min(), mesh.x.max()), ylim=(mesh.y.min(), mesh.y.max()), aspect=1)
    axes.set_axis_off()


def select_hemisphere(
    rows: pd.DataFrame, hemisphere: str | None
) -> tuple[str, np.ndarray, np.ndarray]:
    """Return the hemisphere, its vertices and its values. None selects the peak's hemisphere."""
    side = hemisphere or rows["hemisphere"].iloc[rows["value"].fillna(-np.inf).argmax()]
    rows = rows[rows["hemisphere"] == side]
    return side, rows["vertex"].to_numpy(), rows["value"].to_numpy()


def mark_vertices(axes: Axes, hemisphere: str, vertices: np.ndarray) -> None:
    mesh, _ = _project_surface(hemisphere)
    x, y = mesh.x[vertices], mesh.y[vertices]
    axes.scatter(x, y, s=11, c="white", edgecolors="black", linewidths=0.4, clip_on=False)


def draw_colour_bar(axes: Axes, scale: ScalarMappable, label: str) -> None:
    bar = axes.figure.colorbar(scale, cax=axes)
    bar.locator = mpl.ticker.MaxNLocator(3)
    bar.outline.set_linewidth(0.4)
    axes.tick_params(labelsize=6, length=1.5, pad=1.5)
    axes.set_title(label, fontsize=6, pad=4, loc="left")


@cache
def _project_surface(hemisphere: str) -> tuple[Triangulation, np.ndarray]:
    """Return the front-facing triangles, the farthest first, and the shading of each vertex."""
    points, triangles = load_surface("infl", hemisphere)
    view_direction = _VIEW_DIRECTION * [-1 if hemisphere == "left" else 1, 1, 1]
    view_direction = view_direction / np.linalg.norm(view_direction)
    horizontal = np.cross([0, 0, 1], view_direction)
    horizontal /= np.linalg.norm(horizontal)
    x, y, depth = (
        points @ np.column_stack([horizontal, np.cross(view_direction, horizontal), view_direction])
    ).T
    a, b, c = points[triangles].swapaxes(0, 1)
    face_normals = np.cross(b - a, c - a)
    normals = np.zeros_like(points)
    np.add.at(normals, triangles, face_normals[:, None])
    facing = (normals @ view_direction / np.linalg.norm(normals, axis=1)).clip(0, 1)
    visible = triangles[face_normals @ view_direction > 0]
    return Triangulation(x, y, visible[depth[visible].mean(axis=1).argsort()]), 0.55 + 0.45 * facing
