"""Steps that compute z-scores, grand averages, noise ceilings and condition contrasts."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.outliers import detect_outliers
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.amplitudes import (
    check_amplitude_units,
    compute_coverage,
    compute_grand_average,
    compute_noise_ceilings,
    find_unmatched_ids,
    standardize_amplitudes,
)
from brainlike.recordings.metadata import RecordingMetadata, write_metadata
from brainlike.recordings.settings import Component, TrialColumns
from brainlike.recordings.table import read_trials
from brainlike.recordings.time_courses import compute_condition_averages, compute_window_means
from brainlike.stats.hypothesis_tests import correct_fdr
from brainlike.stats.mixed_models import ContrastResult, mixed_contrast
from brainlike.stimuli.conditions import Design

log = logging.getLogger(__name__)


class SummariseRecordings(Step):
    """Reduce a table of trials, or time courses, to z-scores, averages and noise ceilings."""

    stimuli: Table
    table: Path | None
    courses: Path | None
    trials: Table | None = None
    components: dict[str, Component | None]
    columns: TrialColumns
    data: str

    def run(self) -> None:
        configured, data = {n: c for n, c in self.components.items() if c}, self.data
        conditions = self.stimuli.set_index("id")["condition"]
        trials = self._read_trials()
        trials = trials[~trials["component"].isin(self.components.keys() - configured.keys())]
        # Outliers in a table have already raised an error. In epochs they are artefacts.
        artefacts = detect_outliers(trials["amplitude"], trials["participant"], trials["component"])
        for row in trials[artefacts].itertuples():
            log.warning(
                "%s, %s: rejected %g for %r", row.participant, row.component, row.amplitude, row.id
            )
        trials = trials.assign(amplitude=trials["amplitude"].mask(artefacts))
        if self.courses:  # time courses are averaged over participants in their own unit
            check_amplitude_units(trials)
        amplitudes = standardize_amplitudes(trials, conditions)
        measured = set(amplitudes["component"])
        names = [n for n in configured if n in measured] + sorted(measured - set(configured))
        if not names:
            raise InputError("No participant has amplitudes that differ between stimuli.")
        components = {name: configured.get(name, Component()) for name in names}
        signs = {name: component.sign for name, component in components.items()}
        amplitudes["amplitude"] *= amplitudes["component"].map(signs)

        responses = compute_grand_average(amplitudes)
        responses = responses.assign(
            condition=responses["id"].map(conditions), order=responses["component"].map(names.index)
        ).sort_values(["order", "id"])
        ceilings = compute_noise_ceilings(amplitudes, trials)
        tables = {
            "amplitudes": amplitudes,
            "responses": responses[["id", "condition", "component", "amplitude", "n"]],
            "ceilings": pd.DataFrame({"component": names, "ceiling": [ceilings[n] for n in names]}),
            "coverage": compute_coverage(trials, amplitudes, conditions.index),
            "unmatched": find_unmatched_ids(trials, conditions.index),
        }
        if self.courses:
            tables["time_courses"] = compute_condition_averages(self.courses, conditions)
        self.write(**{name: table.assign(data=data) for name, table in tables.items()})
        _log_coverage(tables["coverage"], tables["unmatched"])

        if not self.courses:  # the windows behind a table's amplitudes are unknown
            components = {name: replace(c, window=None) for name, c in components.items()}
        n_participants = int(amplitudes["participant"].nunique())
        write_metadata(self.output("about"), data, n_participants, components, int(artefacts.sum()))

    def _read_trials(self) -> pd.DataFrame:
        if self.courses:
            windows = {name: c.window for name, c in self.components.items() if c and c.window}
            return compute_window_means(self.courses, windows)
        if self.trials is not None:
            return self.trials.fillna({"id": ""})
        assert self.table
        trials, errors = read_trials(self.table, self.columns)
        if errors:
            raise InputError(*errors)
        return trials


def _log_coverage(coverage: pd.DataFrame, unmatched: pd.DataFrame) -> None:
    for side, ids in unmatched.groupby("only_in")["id"]:
        log.warning("%d ids are only in the %s, such as %r", len(ids), side, ids.iloc[-1])
    for row in coverage[coverage["stimuli"] == 0].itertuples():
        log.warning("%s, %s: excluded as constant or empty", row.participant, row.component)
    for name, stimuli in coverage[coverage["stimuli"] > 0].groupby("component")["stimuli"]:
        log.info(
            "%s: n = %d, with %d to %d stimuli", name, len(stimuli), min(stimuli), max(stimuli)
        )


class FitMixedModels(Step):
    """Test the design's contrasts in every component with a linear mixed model."""

    about: RecordingMetadata
    amplitudes: Table
    stimuli: Table
    design: Design
    random_items: bool

    def run(self) -> None:
        amplitudes = self.amplitudes
        conditions = self.stimuli.set_index("id")["condition"]
        amplitudes["condition"] = amplitudes["id"].map(conditions)
        primary = {component.name: component.primary for component in self.about.components}
        rows = []
        for name in primary:
            component_rows = amplitudes[amplitudes["component"] == name]
            for first, second in self.design.contrasts:
                pair = component_rows[component_rows["condition"].isin([first, second])]
                groups = {
                    unit: pair["id"].map(labels).to_numpy()
                    for unit, labels in self.design.groups.items()
                }
                result = mixed_contrast(
                    pair["amplitude"].to_numpy(),
                    (pair["condition"] == second).to_numpy(),
                    pd.factorize(pair["participant"])[0],
                    np.array(self.design.items(pair["id"])) if self.random_items else None,
                    groups=groups if self.random_items else None,
                )
                rows.append((name, first, second, *result))
                if not result.converged:
                    log.warning("%s, %s against %s: %s", name, second, first, result.note)
        table = pd.DataFrame(
            rows, columns=["component", "first", "second", *ContrastResult._fields]
        )
        # FDR runs separately over primary and other components, and skips unconverged fits.
        p_values = table["p"].where(table["converged"]).astype(float)
        adjusted = p_values.groupby(table["component"].map(primary)).transform(correct_fdr)
        table.insert(table.columns.get_loc("converged"), "p_fdr", adjusted)
        self.write(contrasts=table.assign(data=self.about.data))
