"""The readers, words and checks of `snakemake behaviour`."""

from collections.abc import Mapping
from dataclasses import replace

from brainlike.core.errors import collect_errors
from brainlike.planning.downloads import get_download_path
from brainlike.planning.plan import StudyPlan
from brainlike.planning.stimuli import get_language_lexicon, get_language_rendering
from brainlike.stimuli.frequencies import list_wordfreq_languages
from brainlike.stimuli.settings import LexiconConfig, RenderingConfig
from brainlike.studies.behaviour.settings import Behaviour
from brainlike.training.models import ModelConfig


class BehaviourPlan(StudyPlan):
    name = "behaviour"
    title = "Lexical decision: readers against people"
    source = "A test beyond van Vliet et al. 2025, eLife 13:RP96217, on that paper's model."
    titles: Mapping[str, str] = {"behaviour_decisions": "Lexical decision, item by item"}
    section: Behaviour

    @property
    def dataset(self) -> str:
        return "user" if self.section.table else self.section.dataset

    @property
    def language(self) -> str:
        return (self.section.language or self.config.language) if self.section.table else "fr"

    @property
    def data(self) -> list[str]:
        flp = [
            get_download_path(self.config, "flp", f"flp-{k}.RData")
            for k in ("words", "pseudowords")
        ]
        return {"flp": flp, "user": [str(self.section.table)], "simulated": []}[self.dataset]

    @property
    def lexicon_config(self) -> LexiconConfig:
        return get_language_lexicon(self.config, self.language)

    @property
    def rendering(self) -> RenderingConfig:
        return get_language_rendering(self.config, self.language)

    @property
    def readers(self) -> dict[str, ModelConfig]:
        """Two readers with one vocabulary, which differ only in the words' sampling weights."""
        words = self.section.vocabulary or self.config.model.vocabulary
        return {
            name: replace(self.config.model, reads=True, vocabulary=words, frequency_power=power)
            for name, power in {"balanced": self.section.frequency_power, "uniform": 0.0}.items()
        }

    def find_errors(self) -> list[str]:
        if not self.section.table:
            unused = "behaviour.language: is only for your own behaviour.table. Remove it."
            return [unused] if self.section.language not in (None, "fr") else []

        from brainlike.benchmarks.decisions import read_user_decisions

        errors = []
        if self.language not in (self.config.language, *(known := list_wordfreq_languages())):
            errors.append(
                f"behaviour.language: wordfreq has no {self.language!r}. Use one of "
                f"{', '.join(known)}, or make it the study's `language` and give a lexicon.table."
            )
        with collect_errors(errors):
            table = read_user_decisions(self.section.table, vars(self.section.columns))
            lexicality = (
                f"{table['is_word'].sum():,} words" if "is_word" in table else "no lexicality"
            )
            times = f"a median time of {table['rt'].median():g}"
            self.plan.notes.append(
                f"Lexical decisions: {len(table):,} items, {lexicality}, {times}."
            )
        return errors
