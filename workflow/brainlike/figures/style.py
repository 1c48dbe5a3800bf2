"""The Matplotlib style and the drawing functions that figures share."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

PAGE_WIDTH = 7.2  # inches: a journal's two columns
WARNING_COLOUR = "#b2182b"

mpl.rcParams.update(
    {
        "font.family": "DejaVu Sans",
        "font.size": 7,
        "axes.titlesize": 7.5,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "lines.linewidth": 1.0,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a user's "$" stays a dollar sign
    }
)


def format_signed(value: float, decimals: int = 2) -> str:
    return f"{value:+.{decimals}f}".replace("-", "−")


def draw_mask_outline(axes: Axes, x: np.ndarray, y: np.ndarray, mask: np.ndarray) -> None:
    """Outline the cells of the 2-D `mask`. `x` and `y` are the coordinates of the cell edges."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    axes.vlines(x[columns], y[rows], y[rows + 1], "k", lw=0.7, capstyle="projecting")
    rows, columns = np.nonzero(np.diff(mask, axis=0, prepend=False, append=False))
    axes.hlines(y[rows], x[columns], x[columns + 1], "k", lw=0.7, capstyle="projecting")


def draw_image_grid(axes: Axes, images: np.ndarray, columns: int) -> None:
    """Draw uint8 images, (n_images, height, width) or with a last RGB axis, in a grid."""
    image_count, height, width = images.shape[:3]
    gap = max(1, width // 40)
    row_count = -(-image_count // columns)
    shape = (row_count * (height + gap) - gap, columns * (width + gap) - gap)
    mosaic = np.full(shape + images.shape[3:], 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * (height + gap), index % columns * (width + gap)
        mosaic[top : top + height, left : left + width] = image
    axes.imshow(mosaic, cmap="gray", vmin=0, vmax=255, interpolation="none")
    axes.set_axis_off()
