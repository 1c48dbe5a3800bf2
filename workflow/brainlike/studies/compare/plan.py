"""Validate the settings of `snakemake compare`, and list its models and variants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from brainlike.networks.settings import InferenceConfig
from brainlike.planning.model_registry import ModelRegistry
from brainlike.planning.plan import StudyPlan
from brainlike.planning.recordings import get_recording_availability
from brainlike.recordings.participants import is_table
from brainlike.studies.compare.settings import Compare
from brainlike.studies.reading.plan import plan_figures


def _map_names_to_models(registry: ModelRegistry) -> dict[str, list[str]]:
    """Map each name to its models. A model's name takes precedence over a sweep's."""
    sweeps = {name: [row.model for row in rows] for name, rows in registry.sweeps.items()}
    named = {name: [row.model] for name, row in registry.named.items()}
    return sweeps | named | {name: [name] for name in (*registry.models, *registry.untrained)}


class ComparePlan(StudyPlan):
    name = "compare"
    title = "Is one model better than another?"
    source = "Tests that go beyond van Vliet et al. 2025, eLife 13:RP96217."
    titles: Mapping[str, str] = {
        "compare_ranking": "The fit of every model and baseline",
        "compare_differences": "Paired differences from the best model",
        "compare_time": "Layers over time",
        "compare_rsa": "Representational similarity over time",
        "compare_robustness": "Do the verdicts survive?",
    }
    section: Compare

    def find_errors(self) -> list[str]:
        aliases, errors = _map_names_to_models(self.plan.registry), []
        for key, names in {
            "models": self.section.models or [],
            "over_time": self.section.over_time,
        }.items():
            known = aliases.keys() | self.plan.left_out.keys() | {"final"}
            for name in sorted(set(names) - known):
                suggestions = get_close_matches(name, aliases, 3) or [
                    n for n in aliases if "-" not in n
                ]
                errors.append(
                    f"compare.{key}: {name!r} is not a model, sweep or network. "
                    f"Did you mean one of {', '.join(suggestions)}?"
                )
        return errors

    @property
    def data(self) -> list[str]:
        recorded = [f"{self.config.results}/recordings/responses.tsv"]
        return super().data + (recorded if get_recording_availability(self.config).data else [])

    def _resolve_models(self, names: Sequence[str] | None) -> list[str]:
        aliases = _map_names_to_models(self.plan.registry)
        requested = {
            model
            for name in (aliases if names is None else names)
            for model in aliases.get(name, [])
        }
        return [
            name
            for name in (*self.plan.registry.models, *self.plan.registry.untrained)
            if name in requested
        ]

    @property
    def models(self) -> list[str]:
        """The models to rank, or the defaults if all requested models are skipped."""
        return self._resolve_models(self.section.models) or self._resolve_models(self._defaults)

    @property
    def over_time(self) -> list[str]:
        names = self.section.over_time
        return self._resolve_models(self._defaults if names == ["final"] else names)

    @property
    def _defaults(self) -> list[str] | None:
        """`final` or, in a study without a reader, all models."""
        return ["final"] if self.plan.registry.has_reader else None

    @property
    def trained(self) -> list[str]:
        return [name for name, model in self.plan.registry.models.items() if model.reads]

    @property
    def seeds(self) -> dict[str, list[str]]:
        """Models that differ only in `shuffle` are one entry, under the first one's name."""
        groups: dict[str, list[str]] = {}
        for name in self.models:
            model = self.plan.registry.models.get(name)
            key = repr(replace(model, shuffle=0)) if model else name
            groups.setdefault(key, []).append(name)
        return {names[0]: names for names in groups.values()}

    @property
    def left_out(self) -> dict[str, str]:
        metadata, timed = get_recording_availability(self.config), ("compare_time", "compare_rsa")
        reasons = {}
        if metadata.data is None:
            figures = ("compare_ranking", "compare_differences", *timed)
            reasons = dict.fromkeys(figures, "It needs recordings, and this study has none.")
        elif not metadata.has_time_courses:
            reasons = dict.fromkeys(timed, "It needs epochs: a table of amplitudes has no times.")
        elif is_table(self.config.recordings.epochs or "") and self.over_time:
            reasons = {"compare_rsa": "It needs several sensors, and a table holds one."}
        elif not self.over_time:
            reasons = dict.fromkeys(timed, "`compare.over_time` names no model of this study.")
        if not self.plan.registry.has_reader:
            reasons["compare_robustness"] = "It measures readers again, and this study has none."
        return reasons

    def build_variants(self, default: InferenceConfig) -> dict[str, InferenceConfig]:
        other = "running" if default.batch_norm == "whole_set" else "whole_set"
        changes = {
            "batch_norm": replace(default, batch_norm=other),
            "mean": replace(default, summary="mean"),
            "noise_seed": replace(default, seed=default.seed + 1),
        }
        return {key: change for key, change in changes.items() if key in self.section.variants}

    @property
    def skipped_claim_settings(self) -> dict[str, Any]:
        """The reading study's figures whose claims are not evaluated again, with reasons."""
        left_out = plan_figures(self.plan).left_out
        missing = {"figure6_s1": "Brain scores are not computed again."} | left_out
        return {"missing": missing, "not_run": sorted(missing.keys() - left_out.keys())}
