"""Symbols drawn with the size and stroke width of capital letters, unlike those in fonts."""

import math

from PIL import Image, ImageDraw

Polyline = list[tuple[float, float]]

_WIDTH = 0.86  # of the height: the mean capital in Arial, like the advance and the stroke
ADVANCE = 1.0
_STROKE = 0.11


def _make_circle_points(count: int, start_angle: float, turns: float = 1) -> Polyline:
    """Return `count` points on a circle, from `start_angle` degrees clockwise from the top."""
    angles = [math.radians(start_angle + 360 * turns * i / count) for i in range(count)]
    return [(math.sin(angle), -math.cos(angle)) for angle in angles]


def _close_polygon(corners: Polyline) -> list[Polyline]:
    return [corners + corners[:2]]


def _scale_radii(points: Polyline, radii: list[float]) -> Polyline:
    return [(x * radius, y * radius) for (x, y), radius in zip(points, radii, strict=True)]


_LINES: dict[str, list[Polyline]] = {
    "□": _close_polygon(_make_circle_points(4, 45)),
    "○": _close_polygon(_make_circle_points(48, 0)),
    "△": _close_polygon(_make_circle_points(3, 0)),
    "◇": _close_polygon(_make_circle_points(4, 0)),
    "▽": _close_polygon(_make_circle_points(3, 180)),
    "◁": _close_polygon(_make_circle_points(3, 270)),
    "▷": _close_polygon(_make_circle_points(3, 90)),
    "⬠": _close_polygon(_make_circle_points(5, 0)),
    "⬡": _close_polygon(_make_circle_points(6, 0)),
    "☆": _close_polygon(_scale_radii(_make_circle_points(10, 0), [1, 0.5] * 5)),
    "╲": [[(0, 0), (1, 1)]],
    "∠": [[(1, 0), (0, 1), (1, 1)]],
    "✳": [[(x, y), (-x, -y)] for x, y in _make_circle_points(3, 0, turns=0.5)],
    "꩜": [_scale_radii(_make_circle_points(72, 0, turns=1.75), [(6 + i) / 78 for i in range(72)])],
    "⊏": [[(1, 0), (0, 0), (0, 1), (1, 1)]],
}
SYMBOLS = "".join(_LINES)
# Like those that the participants saw: five open shapes and five closed ones.
EXPERIMENT_SYMBOLS = "╲∠✳꩜⊏☆○◇△□"


def draw_symbol(symbol: str, height: int) -> Image.Image:
    """Return a coverage mask from 0 to 255, `height` pixels tall and one advance wide."""
    stroke = max(1, round(height * _STROKE))
    advance = round(height * ADVANCE)
    xs, ys = zip(*(point for line in _LINES[symbol] for point in line), strict=True)

    def to_pixels(value: float, values: tuple[float, ...], extent: float, box: int) -> float:
        fraction = (value - min(values)) / (max(values) - min(values))
        return (box - 1) / 2 + (fraction - 0.5) * (extent - stroke)

    ink = Image.new("L", (advance, height))
    for line in _LINES[symbol]:
        points = [
            (to_pixels(x, xs, height * _WIDTH, advance), to_pixels(y, ys, height, height))
            for x, y in line
        ]
        ImageDraw.Draw(ink).line(points, fill=255, width=stroke, joint="curve")
    return ink
