"""Measure a network's activity under each variant of the robustness analysis."""

import logging

from brainlike.core.tables import Table
from brainlike.networks.activity import compute_layer_activity
from brainlike.networks.settings import InferenceConfig
from brainlike.networks.steps import MeasureStep

log = logging.getLogger(__name__)


class MeasureVariants(MeasureStep):
    stimuli: Table
    variants: dict[str, InferenceConfig]

    def run(self) -> None:
        extractor, columns = self.extractor, {}
        for name, config in self.variants.items():
            table = self.make_activity_table(
                self.stimuli,
                compute_layer_activity(extractor.network, extractor.ids, extractor.images, config),
            )
            columns[name] = table.pop("activity").to_numpy()
            log.info("Measured with %s", config)
        self.write(variants=table.assign(**columns))
