"""Write the colour study's summary tables, verdicts and methods."""

import pandas as pd

from brainlike.core.tables import Table
from brainlike.report.summarise import SummaryStep
from brainlike.studies.colour import summaries
from brainlike.studies.colour.claims import evaluate_claims
from brainlike.studies.colour.layout import NO_LABELS_MESSAGE
from brainlike.studies.colour.settings import ColourConfig


class SummariseColour(SummaryStep):
    images: Table
    units: Table
    transformed_units: Table
    transformed_curves: Table
    ranks: list[Table]
    tuned: list[Table]
    changes: list[Table]
    colour: ColourConfig
    dataset: str
    fine_tuning_skip_reason: str | None

    def run(self) -> None:
        units, images = self.units, self.images
        groups = summaries.group_units(units, self.colour)
        indices = self.transformed_units
        tables = {
            "layers": summaries.summarise_layers(units, self.colour),
            "group_curves": summaries.average_group_curves(self.transformed_curves, groups),
            "group_indices": summaries.summarise_group_indices(indices, groups),
        }
        if self.ranks:
            tables["accuracy"] = summaries.summarise_accuracy(
                pd.concat(self.ranks, ignore_index=True)
            )
        if self.tuned:
            tables["index_changes"] = summaries.compute_index_changes(
                units, pd.concat(self.tuned, ignore_index=True)
            )
            tables["weight_changes"] = pd.concat(self.changes)

        data, early_layers = self.dataset, list(indices["layer"].unique())
        claims = evaluate_claims(
            tables,
            early_layers,
            images["condition"].nunique(),
            self.fine_tuning_skip_reason,
            data,
            self.colour.fine_tuning.steps,
        )
        summary = [(data + suffix, *row) for suffix, *row in summaries.iter_summary_rows(tables)]
        self.write(**tables)

        searched_count, notices = int(images["searched"].sum()), []
        if searched_count < 10 * self.colour.top:
            notices.append(
                f"Only {searched_count} images were searched for "
                f"{min(searched_count, self.colour.top)} patches a unit, so many patches drive "
                "their unit weakly. Add images, or lower `colour.top`."
            )
        if uncropped_layers := ", ".join(units.loc[units["whole_image"], "layer"].unique()):
            notices.append(
                f"In {uncropped_layers} a patch is the whole image, which the field fills or "
                "exceeds."
            )
        if not self.ranks:
            notices.append(f"Accuracy and fine-tuning are left out. {NO_LABELS_MESSAGE}")
        methods = self._describe_methods(
            searched_count, int(images["validated"].sum()), early_layers
        )
        self.write_summary(summary, claims, methods, notices)

    def _describe_methods(
        self, searched_count: int, validated_count: int, early_layers: list[str]
    ) -> list[str]:
        thresholds, recipe = self.colour, self.colour.fine_tuning
        paragraphs = [
            f"The network {self.colour.network} saw {searched_count:,} images ({self.dataset}). "
            "Each image gave a unit one patch: its receptive field at its largest rectified "
            "activation, among the positions whose field the image's edge cuts least. The best "
            f"{min(searched_count, self.colour.top)} were kept.",
            "The colour selectivity index is 1 minus the summed activation to the patches in "
            "grey over that to the originals. Grey is luminance (ITU-R BT.601), or a patch's "
            "first principal axis in opponent space (PCA grey). Units above "
            f"{thresholds.highly_selective} count as highly selective, and those below "
            f"{thresholds.not_selective} as not selective. Silent units are left out of all "
            "shares. Intervals are Wilson's, over units or images.",
            f"The patches of {' and '.join(early_layers)} were shown again with their brightness, "
            "or their contrast about their mean luminance, multiplied by a factor and clipped.",
        ]
        if validated_count:
            paragraphs.append(
                f"Accuracy is over {validated_count:,} validation images at the network's own "
                "size, among all of its outputs; `in set` allows only the classes that the "
                "images have."
            )
        if not self.fine_tuning_skip_reason:
            paragraphs.append(
                f"Each fine-tuning took {recipe.steps:,} steps of {recipe.batch_size} images on "
                f"all weights, at a rate falling from {recipe.learning_rate:g}. The control had "
                "the same batches, unchanged. Patches were then searched for again in unchanged "
                "images."
            )
        return paragraphs
