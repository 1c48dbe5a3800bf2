"""Record a network's features for the encoding models."""

from typing import Any

import numpy as np

from brainlike.fits.patterns import reduce_features
from brainlike.networks.steps import MeasureKernels


class MeasurePatterns(MeasureKernels):
    def run(self) -> None:
        features = self.extractor.compute_features(self.max_features)
        layers: dict[str, Any] = {name: reduce_features(features.pop(name)) for name in [*features]}
        np.savez(self.output("patterns"), ids=self.extractor.ids, **layers)
