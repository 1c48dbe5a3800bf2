"""Write the same outputs for a predictor as for a network, so that it joins every comparison."""

from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.files import write_json
from brainlike.core.step import Arrays, Step
from brainlike.core.tables import Table
from brainlike.networks.settings import UNTRAINED_METRICS
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import read_values
from brainlike.stats.correlation import zscore
from brainlike.stimuli.settings import StimulusTable

_PATTERN_LAYER = "pattern"
_NORM_TOLERANCE = 1e-5  # relative; above the rounding error of float32


class PredictorStep(Step):
    name: str
    predictor: Predictor
    source: StimulusTable | None
    stimuli: Table

    def save(self, activity: dict[str, Any], patterns: dict[str, Any], start: str) -> None:
        rows = self.stimuli[["id", "condition"]]
        self.write(
            activity=pd.concat(
                rows.assign(layer=k, activity=zscore(v)) for k, v in activity.items()
            )
        )
        np.savez(self.output("patterns"), ids=rows["id"].to_numpy(str), **patterns)
        metrics = {"label": self.name, "reads": False, "start": start, "key": None}
        write_json(self.output("metrics"), metrics | UNTRAINED_METRICS)


class ReadPredictor(PredictorStep):
    def run(self) -> None:
        values = read_values(self.predictor, self.source, self.stimuli["id"].tolist())
        start = str(self.predictor.file or f"the column {self.predictor.column}")
        if self.predictor.features:
            norms = np.linalg.norm(values, axis=1)
            if np.ptp(norms) < _NORM_TOLERANCE * norms.max():
                norms[:] = 1  # unit vectors: z-scoring would amplify their rounding error
            self.save({"norm": norms}, {_PATTERN_LAYER: values.to_numpy()}, start)
        else:
            columns = {str(name): column.to_numpy() for name, column in values.items()}
            self.save(columns, {_PATTERN_LAYER: np.nan_to_num(zscore(values))}, start)


class MakePredictorKernels(Step):
    patterns: Arrays

    def run(self) -> None:
        layers = {
            name: values - values.mean(axis=0)
            for name, values in self.patterns.items()
            if name != "ids"
        }
        kernels = np.stack([values @ values.T for values in layers.values()], dtype=np.float32)
        np.savez(
            self.output("kernels"), ids=self.patterns["ids"], layers=list(layers), kernels=kernels
        )
