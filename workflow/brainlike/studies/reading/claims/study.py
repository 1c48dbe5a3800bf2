"""The definition of a claim, and the results that its criterion can read."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import pandas as pd

from brainlike.core.verdicts import Finding, NotRun, NotTestable
from brainlike.fits.entries import get_grand_averages
from brainlike.fits.profiles import match_profile
from brainlike.fits.resampled import ResampledResults, resample_probes, resample_stimuli
from brainlike.fits.results import ModelResults
from brainlike.recordings.published import CONDITIONS
from brainlike.stats.hypothesis_tests import correct_fdr
from brainlike.stats.seeds import MIN_SEED_COUNT
from brainlike.training.models import SweepMember, get_seed_group


@dataclass(frozen=True)
class StudyResults:
    """The results of a run, viewed with one seed per model and one resample of the stimuli."""

    models: dict[str, ModelResults]
    named: dict[str, str]
    """The model name of each entry of the config's `models`."""
    sweeps: dict[str, list[SweepMember]]
    conditions: list[str]
    data: str | None
    alpha: float
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    probes: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Figure 7's table, by model."""
    repeats: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    resample: int | None = None
    seed_counts: list[int] = field(default_factory=list)
    """The number of unflagged seeds of each model that a criterion has requested."""
    seed_difference: pd.DataFrame | None = None
    """Shape (n_layers, n_conditions). It is added to the means of every single-seed model."""
    _cache: dict[Any, Any] = field(default_factory=dict)

    def select_view(self, seed: int, resample: int | None = None) -> StudyResults:
        return replace(self, seed=seed, resample=resample, seed_counts=[])

    def list_seed_perturbations(self) -> list[StudyResults]:
        """Return one view per ordered pair of seeds of `final`, or none with too few seeds.

        A second seed of a model would differ from its first as two seeds of `final` do, if their
        variance is equal. Each view adds one such difference to the single-seed models.
        """
        names = self._select_unflagged(get_seed_group("final", self.sweeps))
        pairs = permutations(names, 2) if len(names) >= MIN_SEED_COUNT else ()
        return [
            replace(
                self.select_view(index), seed_difference=self.models[a].means - self.models[b].means
            )
            for index, (a, b) in enumerate(pairs)
        ]

    def require_paper_conditions(self) -> None:
        if set(self.conditions) != set(CONDITIONS):
            raise NotTestable("The claim is about the paper's five conditions; these are others")

    def get_model(self, name: str) -> ModelResults:
        if name not in self.named:
            raise NotTestable(f"This run has no model `{name}`")
        return self._select_model(self.named[name])

    def get_sweep_member(self, sweep: str, **values: Any) -> ModelResults:
        """Return the sweep's model with these `values`. A callable value is a predicate."""

        for row in self.sweeps.get(sweep, []):
            if all(
                key in row.varied
                and (
                    expected(row.varied[key]) if callable(expected) else row.varied[key] == expected
                )
                for key, expected in values.items()
            ):
                return self._select_model(row.model)
        raise NotTestable(f"The sweep `{sweep}` lacks a model that the claim is about")

    def get_seeds(self, name: str) -> list[ModelResults]:
        """Return the model `name` and the unflagged models that differ from it only by seed."""
        return [self._get_view(seed) for seed in self._list_seeds(name)]

    def get_sweep_models(self, sweep: str) -> tuple[list[ModelResults], str]:
        """Return the sweep's unflagged models, at least two, and a phrase that counts them."""
        members = self._list_members(sweep)
        models = [self._get_view(name) for name in self._select_unflagged(members)]
        if len(models) < 2 and not self.models.keys() >= set(members):
            raise NotRun(f"The sweep `{sweep}` was not run yet: `snakemake --cores N`")
        count = f"{len(models)} of the {len(members)} models of `{sweep}` learned to read"
        if len(models) < 2:
            raise NotTestable(f"{count}, and the claim needs two")
        return models, count

    def get_probes(self) -> tuple[ModelResults, pd.DataFrame]:
        """Return `final` and its table of Figure 7, with a column `significant`."""
        name = self._select_seed(
            [name for name in self._list_seeds("final") if name in self.probes]
        )
        if (key := ("probes", name, self.resample)) not in self._cache:
            table = self.probes[name].assign(
                significant=correct_fdr(self.probes[name]["p"]) < self.alpha
            )
            is_resampled = self.resample is not None
            self._cache[key] = resample_probes(table, self.resample or 0) if is_resampled else table
        return self.models[name], self._cache[key]

    def get_grand_average(self, component: str) -> pd.Series:
        """Return the amplitudes of a component, indexed by `(condition, id)`."""
        if component not in self._amplitudes:
            raise NotTestable(f"The recordings have no component called {component}")
        values = self._amplitudes[component]
        return (
            values
            if self.resample is None
            else values.iloc[resample_stimuli(values, self.resample, self.repeats)]
        )

    @cached_property
    def _amplitudes(self) -> dict[str, pd.Series]:
        if "amplitudes" not in self._cache:
            responses = self.tables.get("responses")
            self._cache["amplitudes"] = {} if responses is None else get_grand_averages(responses)
        return dict(self._cache["amplitudes"])

    def _list_members(self, sweep: str) -> list[str]:
        return list(dict.fromkeys(row.model for row in self.sweeps.get(sweep, [])))

    def _select_unflagged(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.models and not self.models[name].flagged]

    def _list_seeds(self, name: str) -> list[str]:
        if name not in self.models:
            raise NotRun(f"The model `{name}` was not run yet: `snakemake --cores N`")
        if self.models[name].flagged:
            raise NotTestable(f"`{name}` {self.models[name].reading}, so it supports no claim")
        return self._select_unflagged(get_seed_group(name, self.sweeps))

    def _select_model(self, name: str) -> ModelResults:
        seeds = self._list_seeds(name)
        model = self._get_view(self._select_seed(seeds))
        if self.seed_difference is None or len(seeds) > 1:
            return model
        # A layer that `final` lacks takes the difference of the layer before it.
        difference = self.seed_difference.reindex_like(model.means).ffill()
        perturbed = copy(model)
        perturbed.means = model.means + difference
        perturbed.profiles = {
            layer: match_profile(means) for layer, means in perturbed.means.to_dict("index").items()
        }
        return perturbed

    def _select_seed(self, seeds: list[str]) -> str:
        self.seed_counts.append(len(seeds))
        return seeds[self.seed % len(seeds)]

    def _get_view(self, name: str) -> ModelResults:
        if self.resample is None:
            return self.models[name]
        if (key := (name, self.resample)) not in self._cache:
            rows = resample_stimuli(self.models[name].activity, self.resample, self.repeats)
            self._cache[key] = ResampledResults(self.models[name], rows, self._amplitudes)
        view: ModelResults = self._cache[key]
        return view


Check = Callable[[StudyResults], Finding]


@dataclass(frozen=True)
class Claim:
    figure: str
    text: str
    criterion: str
    check: Check
    data_source: str = "model"
    """`model` (its own activity), `recordings`, or `fit`: real recordings or published means."""
    baseline: Check | None = None
    """For an ablation claim: the check that the unchanged model has the effect."""
    any_conditions: bool = False
    """Whether it applies to other conditions than the paper's five."""
    has_interval: bool = False
    """Whether `check` accounts for stimulus sampling error itself, and needs no resamples."""
    calibrated: bool = False
    """The default settings were chosen so that `final` meets this claim."""


def select_layers(layers: Iterable[str], prefix: str) -> list[str]:
    return [layer for layer in layers if layer.startswith(prefix)]


def format_values(values: pd.Series) -> str:
    return ", ".join(f"{name} {value:+.2f}" for name, value in values.items())
