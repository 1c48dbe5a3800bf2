"""Figure 1 shows the primary components, and its supplement the others."""

from itertools import cycle

import numpy as np
import pandas as pd

from brainlike.core.tables import Table
from brainlike.figures.examples import StimulusFigureStep
from brainlike.figures.layout import PanelLayout, split_into_rows
from brainlike.recordings.metadata import ComponentMetadata, RecordingMetadata
from brainlike.studies.reading.figures import panels

EXAMPLE_COUNT = 2
PLOT_HEIGHT = 1.15
_TABLES = ("maps", "dipoles", "time_courses", "responses", "contrasts", "ceilings")


class DrawFigure1(StimulusFigureStep):
    about: RecordingMetadata
    responses: Table
    ceilings: Table
    contrasts: Table | None
    time_courses: Table | None
    maps: Table | None
    dipoles: Table | None
    primary: bool
    crop: bool
    alpha: float

    def run(self) -> None:
        about, conditions = self.about, self.design.conditions
        colours = dict(zip(conditions, cycle(self.style.condition_colours)))
        components = [c for c in about.components if c.primary == self.primary]
        tables = {name: table for name in _TABLES if (table := getattr(self, name)) is not None}
        names = [component.name for component in components]
        tables = {name: table[table["component"].isin(names)] for name, table in tables.items()}

        sheet = PanelLayout()
        if examples := self._select_examples(conditions):
            sheet.add_heading("Stimuli")
            panels.draw_examples(sheet, examples, colours)
        notes = _draw_maps(sheet, components, tables)
        notes += _draw_time_courses(sheet, components, tables, colours)
        notes += _draw_responses(sheet, components, tables, colours, self.alpha)
        if about.data == "simulated" and not self.primary:
            notes.insert(
                0,
                "A placeholder: no right-hemisphere means are published, so no effect is planted.",
            )
        if not components:
            notes = ["These recordings have no such components."]
        numbers = pd.concat(table.assign(table=name) for name, table in tables.items())
        numbers.insert(0, "table", numbers.pop("table"))
        self.save(sheet.figure, numbers, data=about.data, notes=notes)

    def _select_examples(self, conditions: list[str]) -> dict[str, np.ndarray]:
        stimuli, examples = self.stimuli.sort_values("id"), {}
        for name in conditions:
            ids = stimuli.loc[stimuli["condition"] == name, "id"].head(EXAMPLE_COUNT).tolist()
            if ids and (images := self.load_images(ids)) is not None:
                # A square canvas is mostly background above and below the text.
                height, width = images.shape[1:3]
                margin = max(0, (height - width // 2) // 2) if self.crop else 0
                examples[name] = images[:, margin : height - margin]
        return examples


def _select_component(table: pd.DataFrame, component: ComponentMetadata) -> pd.DataFrame:
    return table[table["component"] == component.name]


def _draw_maps(sheet: PanelLayout, components: list[ComponentMetadata], tables: dict) -> list[str]:
    if "maps" not in tables:
        return []
    mapped = [
        component for component in components if len(_select_component(tables["maps"], component))
    ]
    dipoles = tables.get("dipoles", pd.DataFrame(columns=["component", "hemisphere", "vertex"]))
    if mapped:
        circles = "; a circle is one participant's dipole" if len(dipoles) else ""
        sheet.add_heading(f"Source estimates for {tables['maps']['stimuli'].iloc[0]}{circles}")
    for row in split_into_rows(mapped):
        sheet.skip(0.15)
        for column, component in enumerate(row):
            rows, component_rows = (
                _select_component(tables["maps"], component),
                _select_component(dipoles, component),
            )
            axes = panels.draw_activity(sheet, column, rows, component_rows, component.hemisphere)
            axes.set_title(component.title, pad=3)
        sheet.skip(panels.MAP_HEIGHT + 0.1)
    return [panels.describe_missing_map(c.name) for c in components if c not in mapped]


def _draw_time_courses(
    sheet: PanelLayout, components: list[ComponentMetadata], tables: dict, colours: dict
) -> list[str]:
    if "time_courses" not in tables:
        return []
    if components:
        sheet.add_heading("Grand-average time courses, with the analysed window shaded")
    for row in split_into_rows(components):
        sheet.skip(0.15)
        for column, component in enumerate(row):
            axes, rows = (
                sheet.panel(column, PLOT_HEIGHT),
                _select_component(tables["time_courses"], component),
            )
            panels.draw_time_courses(axes, rows, component.window, colours)
            axes.set_title(component.name, pad=3)
        sheet.skip(PLOT_HEIGHT + 0.45)
    return []


def _draw_responses(
    sheet: PanelLayout,
    components: list[ComponentMetadata],
    tables: dict,
    colours: dict,
    alpha: float,
) -> list[str]:
    responses, contrasts = tables["responses"], tables.get("contrasts")
    limits = responses["amplitude"].min(), responses["amplitude"].max()
    if components:
        sheet.add_heading("Grand-average response to each stimulus")
    for row in split_into_rows(components):
        sheet.skip(0.27)
        for column, component in enumerate(row):
            axes, rows = (
                sheet.panel(column, PLOT_HEIGHT + 0.2),
                _select_component(responses, component),
            )
            component_rows = None if contrasts is None else _select_component(contrasts, component)
            panels.draw_responses(
                axes, rows, colours, contrasts=component_rows, alpha=alpha, limits=limits
            )
            axes.set_ylabel(f"Amplitude {component.unit}")
            ceilings = _select_component(tables["ceilings"], component)["ceiling"].dropna()
            details = [f"noise ceiling {ceiling:.2f}" for ceiling in ceilings]
            if (counts := rows["n"].dropna().astype(int)).gt(1).any():
                span = sorted({counts.min(), counts.max()})
                details.insert(0, "n = " + "–".join(map(str, span)))
            axes.set_title(f"{component.title}\n{', '.join(details)}", pad=3)
        sheet.skip(PLOT_HEIGHT + 0.45 + 0.035 * max(map(len, colours)))  # the slanted names
    if contrasts is None or contrasts.empty:
        return []
    notes = [f"Differences: mixed models, FDR p < {alpha:g}."] * bool(contrasts["p_fdr"].count())
    if untested := contrasts["p_fdr"].isna().sum():
        notes.append(f"{untested} of {len(contrasts)} differences are untested.")
        notes += contrasts.loc[contrasts["p_fdr"].isna(), "note"].dropna().unique().tolist()
    return notes
