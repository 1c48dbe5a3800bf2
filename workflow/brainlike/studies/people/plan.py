"""The data sets, models and checks of `snakemake people`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brainlike.benchmarks.datasets import BUILTIN_DEFINITIONS, PAPER_NOISE
from brainlike.benchmarks.settings import DecisionSubset
from brainlike.core.errors import InputError, collect_errors
from brainlike.core.schema import serialize
from brainlike.core.validation import apply_overrides
from brainlike.planning.config import load_defaults
from brainlike.planning.downloads import get_download_path
from brainlike.planning.fingerprint import compute_fingerprint
from brainlike.planning.plan import StudyPlan
from brainlike.planning.stimuli import (
    get_language_lexicon,
    get_language_rendering,
    get_stimulus_source,
)
from brainlike.planning.training import check_training
from brainlike.stimuli.frequencies import list_wordfreq_languages
from brainlike.studies.people.settings import LEXICAL_READER, SEED_SEPARATOR, People, StoredReader
from brainlike.training.models import ModelConfig

if TYPE_CHECKING:
    from brainlike.benchmarks.dataset import DataSet

_BASELINES = ("_pixels", "_untrained")  # no model can have these names
SHIPPED_SCORES = Path(__file__).with_name("lexical_scores.npz")


class PeoplePlan(StudyPlan):
    name = "people"
    title = "Readers against people"
    source = "A benchmark of real human reading data."
    titles: Mapping[str, str] = {"people": "The leaderboard"}
    section: People

    @cached_property
    def decisions(self) -> dict[str, DecisionSubset]:
        """The data sets from the user's tables: their words and, if enough, their pseudowords."""
        subsets = {}
        for name, source in self.section.decisions.items():
            if not source:
                continue
            from brainlike.benchmarks.decisions import MIN_GROUP_SIZE, read_user_decisions

            language = source.language or self.config.language
            words = DecisionSubset(name=name, source=source, language=language, pseudowords=False)
            subsets[name] = words
            with suppress(InputError):  # `find_errors` reports it
                table = read_user_decisions(source.table, vars(source.columns))
                count = int((~table["is_word"].astype(bool)).sum()) if "is_word" in table else 0
                if count >= MIN_GROUP_SIZE:
                    subsets[f"{name}_pseudowords"] = replace(words, pseudowords=True)
                self.plan.notes.append(
                    f"{source.table}: {len(table):,} lexical decisions, of which {count:,} are "
                    f"marked as pseudowords. Scoring those needs at least {MIN_GROUP_SIZE}."
                )
        return subsets

    @property
    def definitions(self) -> dict[str, Path]:
        """The Python file or the decision table that defines each data set."""
        paths = [BUILTIN_DEFINITIONS.get(name, Path(name)) for name in self.section.datasets]
        tables = {name: subset.source.table for name, subset in self.decisions.items()}
        return {path.name.removesuffix(".py"): path for path in paths} | tables

    def get_dataset(self, name: str) -> DataSet:
        from brainlike.studies.people.prepare import build_dataset  # slow to import

        return build_dataset(self.definitions[name], self.decisions.get(name))

    def list_data_files(self, name: str) -> list[str]:
        if not (download := (dataset := self.get_dataset(name)).download):
            return list(map(str, dataset.files))
        return [
            get_download_path(self.config, download, f)
            for f in self.config.datasets[download].files
        ]

    def hash_dataset_code(self, wildcards: Any = None) -> str:
        """Hash the built-in data sets, which steps load by path and do not import."""
        return compute_fingerprint(
            *(f"brainlike.benchmarks.datasets.{n}" for n in BUILTIN_DEFINITIONS)
        )

    @property
    def data(self) -> list[str]:
        return [file for name in self.definitions for file in self.list_data_files(name)]

    @cached_property
    def languages(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.definitions:
            names.setdefault(self.get_dataset(name).language, []).append(name)
        return names

    def list_datasets(self, wildcards: Any) -> list[str]:
        """List the data sets in the rule's language, or all data sets if it has none."""
        return list(self.languages.get(wildcards.get("language"), self.definitions))

    def list_item_files(self, wildcards: Any, file: str = "items.tsv") -> list[str]:
        return [f"{self.directory}/data/{name}/{file}" for name in self.list_datasets(wildcards)]

    def list_definitions(self, wildcards: Any) -> list[Path]:
        return [self.definitions[name] for name in self.list_datasets(wildcards)]

    def select_decisions(self, wildcards: Any) -> dict[str, DecisionSubset]:
        return {n: self.decisions[n] for n in self.list_datasets(wildcards) if n in self.decisions}

    def list_model_files(self, models: Iterable[str], file: str) -> list[str]:
        return [
            f"{self.directory}/{lang}/{name}/{file}" for lang in self.languages for name in models
        ]

    def build_context(self, name: str) -> dict[str, Any]:
        config, language = self.config, self.get_dataset(name).language
        return {
            "language": language,
            "lexicon": get_language_lexicon(config, language),
            "canvas": config.canvas,
            "rendering": get_language_rendering(config, language),
            "per_condition": config.stimuli.per_condition,
            "lengths": config.stimuli.lengths,
            "max_items": self.section.most_items,
            "data_dir": config.data_dir,
            "seed": config.seed,
        }

    @cached_property
    def readers(self) -> dict[str, ModelConfig]:
        """The user's readers, which are trained in each language."""
        registry, section = self.plan.registry, self.section
        names, candidate = section.models, section.candidate
        if names is None:
            defaults = load_defaults(self.config.scale)["models"]
            names = [name for name in registry.named if name not in defaults or name == candidate]
        readers = {}
        for name in names:
            if name in registry.named:
                readers[name] = registry.models[registry.named[name].model]
            elif name in registry.sweeps:
                readers |= {row.model: registry.models[row.model] for row in registry.sweeps[name]}
            else:
                known = ", ".join([*registry.named, *registry.sweeps])
                raise InputError(f"people.models: there is no {name!r}. Use any of {known}.")
        base = self.config.model.to_feedforward()
        if base.factory:
            base = replace(base, kind="vgg", factory=None, layers=(), pretrained=False)
        entries = dict(section.readers)
        if candidate in section.presets and candidate not in (*readers, *registry.untrained):
            entries.setdefault(str(candidate), {})
        for name, changes in entries.items():
            if changes is None:
                continue
            if name in readers:
                raise InputError(f"people.readers.{name}: a model has this name. Rename one.")
            changes = section.presets.get(name, {}) | changes
            readers[name] = apply_overrides(base, changes, f"people.readers.{name}")
        return readers

    def _name_runs(self, name: str) -> dict[str, int]:
        """Return the directory name of each of a reader's trainings, with its seed index."""
        seeds = range(self.section.seeds)
        return {f"{name}{SEED_SEPARATOR}{seed}" if seed else name: seed for seed in seeds}

    @cached_property
    def trainings(self) -> dict[str, ModelConfig]:
        """Each of `readers` with each training seed, by directory name."""
        return {
            run: replace(model, shuffle=model.shuffle + seed)
            for name, model in self.readers.items()
            for run, seed in self._name_runs(name).items()
            if model.reads or not seed
        }

    @property
    def stored(self) -> dict[str, StoredReader]:
        return {name: reader for name, reader in self.section.stored.items() if reader}

    @property
    def user_models(self) -> list[str]:
        networks = self.plan.registry.external
        return [*self.stored, *self.readers, *networks, *self.language_models, *self.tables]

    @property
    def has_lexical_reader(self) -> bool:
        """A user's model with the same name replaces it."""
        return bool(self.section.lexical_reader) and LEXICAL_READER not in self.user_models

    @cached_property
    def is_lexical_reader_default(self) -> bool:
        default = load_defaults(self.config.scale)["people"]["lexical_reader"]
        reader = self.section.lexical_reader
        return reader is not None and serialize(reader) == default

    @property
    def uses_shipped_scores(self) -> bool:
        if (requested := self.section.shipped_scores) is None:
            requested = bool(self.user_models) and self.is_lexical_reader_default
        return requested and self.has_lexical_reader

    @property
    def lexical_runs(self) -> dict[str, int]:
        is_trained = self.has_lexical_reader and not self.uses_shipped_scores
        return self._name_runs(LEXICAL_READER) if is_trained else {}

    @property
    def trained_models(self) -> list[str]:
        return [*self.trainings, *self.lexical_runs]

    @property
    def language_models(self) -> list[str]:
        return [
            name for name, entry in self.plan.registry.predictors.items() if entry.language_model
        ]

    @property
    def measured_models(self) -> list[str]:
        others = [*self.stored, *self.plan.registry.external, *self.language_models]
        return [*self.trained_models, *others, *_BASELINES]

    @property
    def tables(self) -> dict[str, Path]:
        return {name: path for name, path in self.section.tables.items() if path}

    @property
    def candidate(self) -> str | None:
        """Fixed in advance, since the best of many models has a selection bias."""
        default = LEXICAL_READER if self.has_lexical_reader else None
        return self.section.candidate or next(iter(self.user_models), default)

    def list_prerequisites(self, language: str, name: str) -> list[str]:
        """List the model that shares this one's training, so that the training runs only once."""
        model, results = self.trainings[name], self.config.results
        backbone = model.to_feedforward() if model.kind == "predictive" else model
        equivalent_names = [
            other for other, entry in self.trainings.items() if entry in (backbone, model)
        ]
        first = min(equivalent_names, key=lambda other: self.trainings[other] != backbone)
        if first != name:
            return [f"{self.directory}/{language}/{first}/model.pt"]
        shared = self.languages[language] == ["meg"] and self.config.language == language
        if shared and not get_stimulus_source(self.config):
            matches = [
                other for other, entry in self.plan.registry.models.items() if entry == backbone
            ]
            return [f"{results}/models/{other}/model.pt" for other in matches[:1]]
        return []

    def get_rendering_settings(self, language: str, name: str) -> dict[str, Any]:
        """Return the settings of `measure_items`. A reader gets only its training letter case."""
        config, reader, stored = self.config, self.trainings.get(name), self.stored.get(name)
        case = config.lexicon.letter_case
        is_single_case = (reader and not reader.mixed_case) or name == "_untrained"
        case = case if is_single_case and case != "mixed" else "as_typed"
        return {
            "letter_case": None if stored else case,
            "rendering": replace(get_language_rendering(config, language), **PAPER_NOISE),
            "untrained": name == "_untrained",
            "factory": stored and stored.factory,
        }

    def find_errors(self) -> list[str]:
        errors = check_training(self.config, self.readers)
        names = self.user_models + [LEXICAL_READER] * self.has_lexical_reader
        errors += [
            f"people: two models are called {name}. Rename yours."
            for name in sorted({name for name in names if names.count(name) > 1})
        ]
        if self.section.candidate not in (None, *names):
            errors.append(
                f"people.candidate: there is no {self.section.candidate!r}. Use one of "
                f"{', '.join(names)}, or null."
            )
        if self.uses_shipped_scores and not self.is_lexical_reader_default:
            errors.append(
                "people.shipped_scores: they are those of the default people.lexical_reader, which "
                "you changed. Set it to false."
            )
        errors += [
            f"people.stored.{name}: there is no file {path}."
            for name, reader in self.stored.items()
            for path in (str(reader.model_path), (reader.factory or "").rpartition(":")[0])
            if path and not Path(path).is_file()
        ]
        if len(self.definitions) < len(self.section.datasets) + len(self.decisions):
            errors.append("people.datasets: two have the same name. Remove or rename one.")
        if "mean" in self.definitions:
            errors.append("people: the data set name `mean` is reserved. Rename yours.")
        if not self.definitions:
            errors.append("people.datasets: is empty. Name one, or add to people.decisions.")
        for name in self.definitions:
            if subset := self.decisions.get(name):
                errors += self._validate_decisions(subset)
            else:
                errors += [f"people.datasets: {error}" for error in self._validate_dataset(name)]
        for path in self.tables.values():
            from brainlike.benchmarks.baselines import read_model_table

            with collect_errors(errors):
                rows, columns = read_model_table(path).shape
                self.plan.notes.append(f"{path}: {rows:,} texts with {columns:,} numbers each.")
        return errors

    def _validate_decisions(self, subset: DecisionSubset) -> list[str]:
        from brainlike.benchmarks.decisions import read_user_decisions

        errors = []
        if subset.language not in (self.config.language, *list_wordfreq_languages()):
            key = f"people.decisions.{subset.name}.language"
            errors.append(f"{key}: wordfreq has no language {subset.language!r}.")
        with collect_errors(errors):
            read_user_decisions(subset.source.table, vars(subset.source.columns))
        return errors

    def _validate_dataset(self, name: str) -> list[str]:
        if (file := self.definitions[name]).suffix != ".py" or not file.is_file():
            known = ", ".join(BUILTIN_DEFINITIONS)
            return [f"there is no {file}. Use any of {known}, or the path of a FILE.py."]
        if file in BUILTIN_DEFINITIONS.values():
            return []
        try:
            dataset = self.get_dataset(name)
        except InputError as error:
            return list(error.errors)
        except Exception as error:  # the user's code may raise anything
            return [f"{file} failed. {type(error).__name__}: {error}"]
        if dataset.language not in (self.config.language, *list_wordfreq_languages()):
            return [f"{file}: wordfreq has no language {dataset.language!r}."]
        if dataset.download and dataset.download not in self.config.datasets:
            return [f"{file}: `datasets` has no {dataset.download!r} to download."]
        return [
            f"{file}: there is no file {entry}."
            for entry in dataset.files
            if not Path(entry).is_file()
        ]
