"""Synthetic results with known profiles, and a runner for the steps that read them."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brainlike.core.files import write_json
from brainlike.core.tables import read_table, write_table
from brainlike.fits.settings import Statistics
from brainlike.fits.steps import CompareLayers
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.studies.reading.claims.verdicts import JudgeClaims
from helpers import STYLE, run_step

BRAINLIKE_LAYERS = {
    **{f"conv{n}": MEANS["type I"] for n in (1, 2, 3)},
    **{f"fc{n}": MEANS["type II"] for n in (1, 2)},
    "output": MEANS["N400m"],
}


@dataclass
class SyntheticStudy:
    directory: Path
    conditions: tuple = CONDITIONS
    per_condition: int = 20
    recorded: dict = field(default_factory=dict)

    def __post_init__(self):
        self.rng = np.random.default_rng(0)
        condition = np.repeat(self.conditions, self.per_condition)
        ids = [f"{n:03}" for n in range(len(condition))]
        self.stimuli = pd.DataFrame({"id": ids, "condition": condition})
        self.design = self.directory / "design.json"
        design = {"conditions": self.conditions, "contrasts": list(pairwise(self.conditions))}
        write_json(self.design, design | {"word_conditions": ["word"]})

    def simulate_values(self, means, noise=0.1):
        """Return z-scores whose condition means are proportional to `means`. None gives NaN."""
        if means is None:
            return np.nan
        noise = self.rng.normal(0, noise, (len(means), self.per_condition))
        values = (np.array(means)[:, None] + noise - noise.mean(axis=1, keepdims=True)).ravel()
        return (values - values.mean()) / values.std()

    def add_recordings(self, data, components=MEANS):
        metadata = [
            {"name": name, "primary": True, "window": None, "hemisphere": None, "sign": 1}
            for name in components
        ]
        self.recorded = {n: self.directory / n for n in ("about", "responses", "ceilings")}
        write_json(
            self.recorded["about"], {"data": data, "participants": 9, "components": metadata}
        )
        responses = pd.concat(
            self.stimuli.assign(component=name, amplitude=self.simulate_values(means), data=data)
            for name, means in components.items()
        )
        write_table(responses, self.recorded["responses"])
        ceilings = pd.DataFrame({"component": list(components), "ceiling": 0.6})
        write_table(ceilings, self.recorded["ceilings"])

    def add_model(self, name, layers=None, accuracy=0.99, noise=0.1, **changed):
        """Write and compare the activity of a model, and return its directory."""
        directory = self.directory / name
        layers = (layers or BRAINLIKE_LAYERS) | changed
        metrics = {"accuracy": accuracy, "start": "pictures", "vocabulary": 250, "images": 9000}
        write_json(directory / "metrics.json", metrics)
        activity = pd.concat(
            self.stimuli.assign(layer=layer, activity=self.simulate_values(means, noise))
            for layer, means in layers.items()
        )
        write_table(activity, directory / "activity.tsv")
        ratios = pd.DataFrame({"layer": list(layers), "noise_to_signal": 0.25})
        write_table(ratios, directory / "layers.tsv")
        read = self.stimuli.assign(text="TALO", answer="TALO")
        write_table(read, directory / "reading.tsv")
        names = ("profiles", "published_fit", "correlations", "best_layers")
        self.run(CompareLayers, [name], {n: directory / f"{n}.tsv" for n in names})
        return directory

    def run(self, step, models, outputs, inputs=None, **settings):
        inputs = {
            "design": self.design,
            "activity": [self.directory / model / "activity.tsv" for model in models],
            "metrics": [self.directory / model / "metrics.json" for model in models],
            **self.recorded,
            **(inputs or {}),
        }
        defaults = {"alpha": 0.05, "style": STYLE, "tiny": False}
        defaults["statistics"] = Statistics(alpha=0.05, min_accuracy=0.9, paired=False)
        run_step(step, defaults | settings, inputs, outputs)

    def evaluate_claims(self, models, sweeps=None, inputs=None, **settings):
        """Return the claims table, indexed by the claim's text."""
        path = self.directory / "claims.tsv"
        settings = {
            "named": {name: name for name in models},
            "sweeps": {
                name: [{"model": model, "varied": varied} for model, varied in rows.items()]
                for name, rows in (sweeps or {}).items()
            },
            "missing": {"figure6_s1": "Not run.", "figure7": "Not run."},
            "not_run": ["figure6_s1", "figure7"],
            "calibrated": False,
        } | settings
        self.run(JudgeClaims, models, {"claims": path}, inputs, **settings)
        return read_table(path).set_index("claim", drop=False)


@pytest.fixture
def study(tmp_path):
    return SyntheticStudy(tmp_path)


@pytest.fixture
def custom_study(tmp_path):
    return SyntheticStudy(tmp_path, ("<b>NA</b>", "$1$", "007"))
