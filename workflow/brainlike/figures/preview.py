"""Preview the stimuli, and which participants have data for each."""

from collections.abc import Iterable
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from brainlike.core.tables import Table
from brainlike.figures.examples import StimulusFigureStep
from brainlike.figures.style import PAGE_WIDTH, draw_image_grid

_COLUMN_COUNT = 6
_MAX_TEXT_LENGTH = 16
_MAX_PARTICIPANT_LABELS = 40
_COVERAGE_COLOURS = {
    "no component": "#b2182b",
    "some components": "#f4c27a",
    "all components": "#d5e3ee",
}


def _select_examples(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.iloc[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]


def _draw_texts(axes: Axes, texts: Iterable[str]) -> None:
    axes.set_axis_off()
    for index, text in enumerate(texts):
        label = text if len(text) <= _MAX_TEXT_LENGTH else f"{text[: _MAX_TEXT_LENGTH - 1]}…"
        axes.text((index + 0.5) / _COLUMN_COUNT, 0.5, label, ha="center", va="center")


def _draw_coverage(axes: Axes, coverage: pd.DataFrame, stimuli: pd.DataFrame) -> None:
    levels = (coverage.to_numpy() > 0).astype(np.uint8) + (coverage.to_numpy() == 1)
    colours = ListedColormap(list(_COVERAGE_COLOURS.values()))
    # Smoothing keeps a single gap visible when there are more stimuli than pixels.
    interpolation = "auto" if levels.shape[1] > 1000 else "nearest"
    axes.imshow(colours(levels), aspect="auto", interpolation=interpolation)
    step = -(-len(coverage) // _MAX_PARTICIPANT_LABELS)
    names = [f"{name} ({n:,})" for name, n in (coverage > 0).sum(axis=1).items()]
    axes.set_yticks(range(0, len(names), step), names[::step], size=5.5)
    counts = stimuli.groupby("condition", sort=False).size()
    ends = counts.cumsum() - 0.5
    axes.set_xticks(ends - counts / 2, counts.index, rotation=90 if len(counts) > 6 else 0)
    for end in ends.iloc[:-1]:
        axes.axvline(end, color="black", linewidth=0.5)
    axes.set_ylabel("Participant (stimuli)")
    axes.set_title("Who has which stimulus", loc="left", weight="bold")
    handles = [Patch(color=colour, label=label) for label, colour in _COVERAGE_COLOURS.items()]
    axes.legend(
        handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderpad=0, fontsize=6
    )


class DrawPreview(StimulusFigureStep):
    """Draw example stimuli of each condition, and the coverage of the recordings."""

    amplitudes: Table | None
    data: str | None
    has_reader: bool = True

    def run(self) -> None:
        table = self.stimuli
        groups = {name: table[table["condition"] == name] for name in self.design.conditions}
        stimuli, coverage = pd.concat(groups.values()), None
        height, width = (3, 4) if self.images is None else self.images["images"].shape[1:]
        row_count = 2 if width > 1.5 * height and len(groups) <= 12 else 1
        examples = [_select_examples(rows, row_count * _COLUMN_COUNT) for rows in groups.values()]
        images = [self.load_images(rows["id"].tolist()) for rows in examples]
        image_height = 5.8 / _COLUMN_COUNT * height / width * row_count
        heights = [0.3 if batch is None else image_height for batch in images]
        if self.amplitudes is not None:
            coverage = _compute_coverage(self.amplitudes, stimuli["id"])
            missing = [", ".join(coverage.index[column == 0]) for column in coverage.to_numpy().T]
            stimuli = stimuli.assign(participants=(coverage > 0).sum().to_numpy(), lacking=missing)
            heights.append(0.3 + 0.1 * min(len(coverage), _MAX_PARTICIPANT_LABELS))

        size = PAGE_WIDTH, sum(heights) + 0.1 * len(heights) + 1
        figure = Figure(size, layout="constrained")
        panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for axes, condition, rows, batch in zip(panels, groups, examples, images, strict=False):
            if batch is None:
                _draw_texts(axes, rows["text"].fillna("").replace("", None).fillna(rows["id"]))
            else:
                draw_image_grid(axes, batch, _COLUMN_COUNT)
            label = f"{fill(condition, 22)}\n{len(groups[condition]):,} stimuli"
            if self.has_reader:
                is_word = condition in self.design.word_conditions
                label += "\nlearned as words" if is_word else "\nnot learned"
            axes.text(-0.01, 0.5, label, ha="right", va="center", transform=axes.transAxes)
        title = f"What the network sees ({width} × {height} pixels)"
        panels[0].set_title(title if self.has_reader else "Examples", loc="left", weight="bold")
        if coverage is not None:
            _draw_coverage(panels[-1], coverage, stimuli)
        self.save(figure, stimuli, None if coverage is None else self.data)


def _compute_coverage(amplitudes: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """Return the fraction of components with an amplitude, of shape (n_participants, n_stimuli)."""
    counts = amplitudes.groupby(["participant", "id"])["amplitude"].count().unstack(fill_value=0)
    return counts.reindex(columns=ids, fill_value=0) / amplitudes["component"].nunique()
