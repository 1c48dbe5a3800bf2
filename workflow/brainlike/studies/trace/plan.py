"""Resolve the datasets and figures of `snakemake trace`, and validate a user's data."""

from collections.abc import Mapping
from functools import cached_property

from brainlike.core.errors import collect_errors
from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.planning.downloads import get_download_path
from brainlike.planning.plan import StudyPlan
from brainlike.recordings.participants import find_participants, resolve_participant_path
from brainlike.studies.trace.settings import TraceConfig, TraceSource

IMAGE_DATASETS = ("digits", "mnist", "fashion-mnist")


class TracePlan(StudyPlan):
    name = "trace"
    title = "The task-relevant autoencoder (TRACE)"
    source = "After Orouji et al. 2025."
    titles: Mapping[str, str] = {
        "trace_architecture": "Figure 1. The network and the four metrics",
        "trace_bottlenecks": "Figure 2. Pictures, by bottleneck size",
        "trace_truncation": "Figure 3. Fewer training samples",
        "trace_features": "Figure 4. Bottleneck features and reconstructions",
        "trace_fmri": "Figure 5. Brain data, by bottleneck size",
    }
    section: TraceConfig

    @cached_property
    def sources(self) -> dict[str, TraceSource]:
        """The data matrices, keyed by the name of their results directory."""
        sources = {}
        for dataset in self.section.datasets:
            names = [] if dataset == "digits" else self.config.datasets[dataset].files
            files = {name: get_download_path(self.config, dataset, name) for name in names}
            sources[str(dataset)] = TraceSource(dataset=dataset, files=files)
        for name, custom in self.section.own.items():
            patterns = {"samples": custom.samples, "labels": custom.labels, "mask": custom.mask}
            is_pattern = PARTICIPANT_PLACEHOLDER in custom.samples
            for participant in find_participants(custom.samples) if is_pattern else [""]:
                files = {
                    key: str(resolve_participant_path(p, participant))
                    for key, p in patterns.items()
                    if p
                }
                sources[f"{name}/{participant}".rstrip("/")] = TraceSource(
                    dataset=name, files=files, participant=participant, custom=custom
                )
        return sources

    @property
    def figure_datasets(self) -> dict[str, list[str]]:
        """The dataset names of each figure."""
        names = list(dict.fromkeys([*self.section.datasets, *self.section.own]))
        return dict.fromkeys(self.titles, names) | {
            "trace_bottlenecks": [name for name in names if name in IMAGE_DATASETS],
            "trace_fmri": [name for name in names if name not in IMAGE_DATASETS],
        }

    @property
    def left_out(self) -> dict[str, str]:
        reasons = {
            "trace_bottlenecks": f"`trace.datasets` has none of {', '.join(IMAGE_DATASETS)}.",
            "trace_fmri": "It needs `haxby` in `trace.datasets`, or your data in `trace.own`.",
        }
        return {name: reason for name, reason in reasons.items() if not self.figure_datasets[name]}

    @property
    def data(self) -> list[str]:
        return [path for source in self.sources.values() for path in source.files.values()]

    def find_errors(self) -> list[str]:
        errors = [
            f"trace.own.{name}.samples: no file matches {custom.samples}."
            for name, custom in self.section.own.items()
            if all(source.dataset != name for source in self.sources.values())
        ]
        for source in self.sources.values():
            if source.custom:
                from brainlike.studies.trace.custom_data import validate_dataset  # slow to import

                with collect_errors(errors):
                    validate_dataset(source.files, source.custom, self.section.folds)
        return errors
