"""Figure 2: the final model's architecture and training images."""

from math import ceil, log2

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from brainlike.core.step import Arrays
from brainlike.figures.step import FigureStep
from brainlike.figures.style import PAGE_WIDTH, draw_image_grid
from brainlike.training.models import ModelConfig

LAYER_COLOURS = {"convolution": "#4c8fc4", "fully connected": "#ee9a3a", "output": "#55a868"}
_DEPTH_DIRECTION = np.array([0.42, 0.3])  # the projection of an image's width onto the page
_DYNAMICS_NOTES = {
    "recurrent": "\nThe last block and the hidden layers have lateral and top-down connections, "
    "and run for {steps} steps.",
    "predictive": "\nEach dense layer predicts the one below it, and they run for {steps} steps.",
}


def get_layer_kind(layer: str) -> str:
    return {"conv": "convolution", "fc": "fully connected"}.get(
        layer.rstrip("0123456789"), "output"
    )


def create_layer_legend() -> list[Patch]:
    return [Patch(color=colour, label=f"{kind} layer") for kind, colour in LAYER_COLOURS.items()]


def list_layers(model: ModelConfig, height: int, width: int) -> pd.DataFrame:
    """Return each layer's shape where its activity is measured, which is before pooling."""
    rows = [
        (
            f"conv{i + 1}",
            model.convolutions[i],
            model.widths[i],
            ceil(height / 2**i),
            ceil(width / 2**i),
        )
        for i in range(model.blocks)
    ]
    rows += [(f"fc{i + 1}", 0, model.hidden_width, 1, 1) for i in range(model.hidden_layers)]
    rows += [("output", 0, model.vocabulary, 1, 1)]
    return pd.DataFrame(rows, columns=["layer", "convolutions", "channels", "height", "width"])


def draw_model(
    layers: pd.DataFrame, model: ModelConfig, images: np.ndarray, words: np.ndarray
) -> Figure:
    height, width = images.shape[1:]
    columns = 6 if width > 1.5 * height else 8
    rows = min(4 if columns == 6 else 2, ceil(len(images) / columns))
    grid_height = PAGE_WIDTH / columns * height / width * rows
    figure = Figure(figsize=(PAGE_WIDTH, 2.95 + grid_height), layout="constrained")
    top, bottom = figure.subplots(2, height_ratios=[2.3, grid_height])
    _draw_network(top, layers, images[0], str(words[0]))
    steps = ["3 × 3 convolution", "unit noise", "batch norm", "ReLU"]
    used = [True, model.unit_noise, model.batch_norm, True]
    block = " → ".join(step for step, is_used in zip(steps, used, strict=True) if is_used)
    noise = f" Unit noise has SD {model.unit_noise:g}." if model.unit_noise else ""
    noise += _DYNAMICS_NOTES.get(model.kind, "").format(steps=model.steps)
    top.set_xlabel(f"Each blue slab: {block}. Each block ends in 2 × 2 max pooling.{noise}", size=6)
    top.legend(
        handles=create_layer_legend(),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderpad=0,
    )
    draw_image_grid(bottom, images[: rows * columns], columns)
    top.set_anchor("W")
    bottom.set_anchor("W")
    top.set_title("A   Architecture", loc="left", weight="bold")
    bottom.set_title("B   Training images", loc="left", weight="bold")
    return figure


def _draw_network(axes: Axes, layers: pd.DataFrame, image: np.ndarray, word: str) -> None:
    """Drawn sizes are sublinear in the real ones, so that the smallest layers stay visible."""
    height, width = image.shape
    scale = 1.5 / max(height, width)
    extent = (-width * scale, 0, -height * scale / 2, height * scale / 2)
    axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="none", extent=extent)
    _draw_label(axes, extent[0] / 2, "input", f"{width} × {height}\npixels")
    x = 0.0
    for layer in layers.itertuples():
        colour = LAYER_COLOURS[get_layer_kind(layer.layer)]
        if layer.convolutions:
            slab_height, depth = (
                1.7 * (s / max(height, width)) ** 0.5 for s in (layer.height, layer.width)
            )
            thickness, slab_count = 0.02 * (1 + log2(layer.channels)), layer.convolutions
            size = f"{layer.width} × {layer.height}\n× {layer.channels}"
        else:
            slab_height = 0.5 + 1.6 * (layer.channels / layers["channels"].max()) ** 0.5
            depth, thickness, slab_count = 0.15, 0.12, 1
            size = f"{layer.channels:,}\n{'words' if layer.layer == 'output' else 'units'}"
        span = slab_count * (thickness + 0.04) - 0.04 + depth * _DEPTH_DIRECTION[0]
        gap = max(0.3, 0.75 - span)
        _draw_arrow(axes, x, x + gap)
        x += gap
        for slab in range(slab_count):
            _draw_slab(axes, x + slab * (thickness + 0.04), thickness, slab_height, depth, colour)
        _draw_label(axes, x + span / 2, layer.layer, size)
        x += span
    _draw_arrow(axes, x, x + 0.35)
    # Matplotlib's older releases neither join letters nor order them from right to left.
    axes.text(x + 0.38, 0, word if all(ord(c) < 0x530 for c in word) else "word", va="center")
    axes.set(xlim=(extent[0], x + 1.4), ylim=(-1.85, 1.2), xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="box")
    axes.spines[:].set_visible(False)


def _draw_slab(
    axes: Axes, x: float, thickness: float, slab_height: float, depth: float, colour: str
) -> None:
    back, across, up = (
        depth * _DEPTH_DIRECTION,
        np.array([thickness, 0]),
        np.array([0, slab_height]),
    )
    corner = np.array([x, -(slab_height + back[1]) / 2])
    faces = [
        (corner, across, up, 1.0),
        (corner + across, back, up, 0.7),
        (corner + up, across, back, 0.45),
    ]
    for start, first, second, strength in faces:
        points = [start, start + first, start + first + second, start + second]
        shade = 1 - strength * (1 - np.array(to_rgb(colour)))
        axes.add_patch(Polygon(points, facecolor=shade, edgecolor="0.2", linewidth=0.4))


def _draw_arrow(axes: Axes, start: float, end: float) -> None:
    style = {"arrowstyle": "-|>", "color": "0.35", "linewidth": 0.6, "mutation_scale": 5}
    axes.annotate("", (end, 0), (start, 0), arrowprops=style)


def _draw_label(axes: Axes, x: float, name: str, size: str) -> None:
    axes.text(x, -1.22, name, ha="center", va="top", weight="bold")
    axes.text(x, -1.42, size, ha="center", va="top", size=6)


class DrawFigure2(FigureStep):
    examples: Arrays
    model: ModelConfig

    def run(self) -> None:
        images, words = self.examples["images"], self.examples["words"]
        layers = list_layers(self.model, *images.shape[1:])
        self.save(draw_model(layers, self.model, images, words), layers)
