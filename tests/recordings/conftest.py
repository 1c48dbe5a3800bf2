from pathlib import Path

import pandas as pd
import pytest

from brainlike.core.tables import read_table, write_table
from brainlike.planning.recordings import (
    check_recordings,
    get_epochs_access,
    get_measured_components,
    get_recording_availability,
)
from brainlike.recordings.components import ExtractComponents
from brainlike.recordings.estimate_sources import EstimateSources
from brainlike.recordings.summarise import SummariseRecordings
from brainlike.registry import load_config
from helpers import run_step

SUMMARY_TABLES = ("amplitudes", "responses", "ceilings", "coverage", "unmatched", "time_courses")


class RecordingsStudy:
    """Runs the recordings steps in a directory, without Snakemake."""

    def __init__(self, directory, conditions):
        self.directory = Path(directory)
        self.ids, self.conditions = list(conditions), dict(conditions)
        stimuli = pd.DataFrame({"id": self.ids, "condition": list(conditions.values())})
        write_table(stimuli, self.directory / "stimuli.tsv")
        self.configure()

    def configure(self, **recordings):
        self.config = load_config({"scale": "tiny", "recordings": recordings})
        self.source_config = get_epochs_access(self.config)
        return self

    def validate(self):
        self.notes = []
        return check_recordings(self.config, self.conditions, self.notes)

    def run_step(self, step, settings, inputs, outputs):
        files = [{k: self.directory / v for k, v in side.items()} for side in (inputs, outputs)]
        run_step(step, settings, *files)

    def read_table(self, name):
        return read_table(self.directory / f"{name}.tsv")

    def summarise(self):
        recordings, data = self.config.recordings, get_recording_availability(self.config).data
        inputs = {"table": recordings.table}
        if recordings.table is None:
            components = get_measured_components(self.config)
            settings = {"where": self.source_config, "places": components, "data": data}
            inputs = {"courses": "courses"}
            self.run_step(ExtractComponents, settings, {}, {**inputs, "dipoles": "dipoles.tsv"})
        settings = {
            "components": recordings.components,
            "columns": recordings.columns,
            "data": data,
        }
        outputs = {"about": "about.json", **{name: f"{name}.tsv" for name in SUMMARY_TABLES}}
        self.run_step(SummariseRecordings, settings, {"stimuli": "stimuli.tsv", **inputs}, outputs)
        return self.read_table("responses")

    def estimate_sources(self):
        settings = {"where": self.source_config, "sources": self.config.recordings.sources}
        outputs = {"sources": "sources.npz", "participants": "participant_sources"}
        self.run_step(EstimateSources, settings, {"stimuli": "stimuli.tsv"}, outputs)


@pytest.fixture(scope="session")
def make_study():
    return RecordingsStudy


@pytest.fixture
def study(tmp_path):
    return RecordingsStudy(tmp_path, {"007": "a", "NA": "a", "10": "b", "2": "b"})
