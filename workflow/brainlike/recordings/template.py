"""The fsaverage5 template that nilearn ships, with 10,242 vertices per hemisphere."""

from functools import cache
from importlib.metadata import distribution

import nibabel
import numpy as np
from scipy.sparse import block_diag, coo_array, sparray
from scipy.spatial import ConvexHull, KDTree

HEMISPHERES = ("left", "right")
SUBJECT = "fsaverage"
MAX_GRADE = 5  # the grade of the grid that has every vertex


def get_grid_vertices(grade: int) -> np.ndarray:
    """Return the vertices of one hemisphere's icosahedral grid, which fsaverage numbers first."""
    return np.arange(10 * 4**grade + 2)


@cache
def load_surface(kind: str, hemisphere: str) -> tuple[np.ndarray, ...]:
    """Return points (mm) and triangles for `white`, `infl` or `sphere`; one array for `curv`."""
    # Importing nilearn for its loader would take longer than drawing a brain.
    name = f"nilearn/datasets/data/fsaverage5/{kind}_{hemisphere}.gii.gz"
    image = nibabel.GiftiImage.from_filename(str(distribution("nilearn").locate_file(name)))
    return tuple(array.data for array in image.darrays)


def find_nearest_vertices(
    vertices: np.ndarray, targets: np.ndarray, hemisphere: str, count: int = 1
) -> tuple:
    """Return distances on the sphere from `targets` to the nearest `vertices`, and the indices."""
    points = load_surface("sphere", hemisphere)[0]
    return KDTree(points[vertices]).query(points[targets], count)


def compute_source_adjacency(left: np.ndarray, right: np.ndarray) -> sparray:
    """Return the adjacency matrix (n_sources, n_sources), left hemisphere first."""
    blocks = []
    for hemisphere, vertices in zip(HEMISPHERES, (left, right), strict=True):
        triangles = ConvexHull(load_surface("sphere", hemisphere)[0][vertices]).simplices
        edges = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
        directed = coo_array((np.ones(triangles.size), edges), shape=(len(vertices),) * 2)
        blocks.append(directed + directed.T)
    return block_diag(blocks, format="coo")
