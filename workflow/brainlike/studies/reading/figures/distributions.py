"""One distribution and mean per condition, with the significant differences above them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from brainlike.figures.style import format_signed

MIN_DENSITY_SAMPLES = 20  # a smaller sample is drawn as points, as its density is mostly kernel


def draw_distributions(
    axes: Axes,
    values: Mapping[str, np.ndarray],
    colours: Sequence[str],
    contrasts: pd.DataFrame | None = None,
    *,
    alpha: float = 0.05,
    limits: tuple[float, float] | None = None,
    left: float = 0,
    fontsize: float = 6,
    format_difference: Callable[[float], str] = format_signed,
) -> None:
    """Draw a violin, or the points of a small sample, and a mean at x = left, left + 1, ...

    Several calls with another `left` may share one axes, which is much faster than an axes each.
    The caller sets the ticks and the x limits.

    Parameters
    ----------
    values
        The samples of each condition, in drawing order.
    contrasts
        Columns `first, second, difference, p_fdr`. A difference is printed if `p_fdr < alpha`.
    limits
        The range of values to show. Space for the differences is added above it.
    """
    finite = {name: samples[np.isfinite(samples)] for name, samples in values.items()}
    positions = {name: left + index for index, name in enumerate(values)}
    nonempty = [name for name in values if len(finite[name])]
    if not nonempty:
        return
    low, high = limits or (
        min(finite[name].min() for name in nonempty),
        max(finite[name].max() for name in nonempty),
    )
    colour = {name: colours[index % len(colours)] for index, name in enumerate(values)}
    large = [name for name in nonempty if len(finite[name]) >= MIN_DENSITY_SAMPLES]
    violins = PolyCollection(
        [_compute_violin(finite[name], positions[name], low, high) for name in large],
        color=[colour[name] for name in large],
        linewidths=0.3,
        alpha=0.75,
    )
    means = [[(positions[n] + side, finite[n].mean()) for side in (-0.36, 0.36)] for n in nonempty]
    axes.add_collection(violins)
    axes.add_collection(LineCollection(means, colors="black", linewidths=fontsize / 8))
    if small := [name for name in nonempty if name not in large]:
        axes.scatter(
            np.concatenate(
                [positions[name] + _compute_jitter(len(finite[name])) for name in small]
            ),
            np.concatenate([np.sort(finite[name]) for name in small]),
            s=fontsize**2 / 9,
            color=[colour[name] for name in small for _ in finite[name]],
            linewidths=0,
        )
    axes.autoscale_view(scaley=False)

    rows = [] if contrasts is None else contrasts.to_dict("records")
    rows = [row for row in rows if row["first"] in positions and row["second"] in positions]
    spans = [sorted((positions[row["first"]], positions[row["second"]])) for row in rows]
    levels = assign_bracket_levels(spans)
    level_count = max(levels, default=-1) + 1
    height_points = axes.bbox.height * 72 / axes.figure.dpi
    level_fraction = min(
        1.45 * fontsize / height_points, 0.6 / max(level_count, 1)
    )  # of the height, for each level
    step = (high - low or 1) * level_fraction / (1 - level_count * level_fraction)
    axes.set_ylim(low - 0.02 * (high - low or 1), high + (level_count + 0.15) * step)
    brackets = []
    for row, (start, end), level in zip(rows, spans, levels, strict=True):
        if row["p_fdr"] < alpha:
            y = high + (level + 0.2) * step
            brackets.append([(start, y - step / 7), (start, y), (end, y), (end, y - step / 7)])
            label = format_difference(row["difference"])
            axes.text((start + end) / 2, y, label, ha="center", va="bottom", fontsize=fontsize)
    axes.add_collection(LineCollection(brackets, colors="0.35", linewidths=0.4), autolim=False)


def _compute_jitter(count: int) -> np.ndarray:
    """Return offsets from 0 that separate neighbouring points, from the golden-ratio sequence."""
    return 0.5 * ((0.5 + 0.618 * np.arange(count)) % 1 - 0.5)


def _compute_violin(values: np.ndarray, x: float, low: float, high: float) -> np.ndarray:
    """Return the outline of a Gaussian kernel density (Scott's bandwidth) over the data's range."""
    y = np.linspace(values.min().clip(low, high), values.max().clip(low, high), 32)
    bandwidth = max(values.std() * len(values) ** -0.2, 1e-3 * (high - low), 1e-300)
    density = np.exp(-0.5 * ((y[:, None] - values) / bandwidth) ** 2).sum(axis=1)
    half_width = 0.44 * density / (density.max() or 1)
    return np.column_stack([np.r_[x - half_width, x + half_width[::-1]], np.r_[y, y[::-1]]])


def assign_bracket_levels(spans: Sequence[Sequence[float]]) -> list[int]:
    """Return the lowest level for each bracket at which it overlaps no earlier one."""
    levels: list[int] = []
    for start, end in spans:
        occupied = {
            at for (a, b), at in zip(spans, levels, strict=False) if a <= end and start <= b
        }
        levels.append(min(set(range(len(spans))) - occupied))
    return levels
