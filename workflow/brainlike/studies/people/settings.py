"""Settings of `snakemake people`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from brainlike.benchmarks.settings import DecisionTable
from brainlike.core.schema import Constraint, Frozen, Labels, Name
from brainlike.lexical.settings import LexicalReaderConfig

LEXICAL_READER = "lexical"
SEED_SEPARATOR = "@"  # between a reader's name and its seed index; no model name can contain it


def _expand_path(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class StoredReader(Frozen):
    path: Path
    """A reader's `model.pt`, or its directory."""
    factory: Annotated[str, Constraint(pattern=r"^.+\.py:\w+$")] | None = None
    """`FILE.py:FUNCTION`, which a reader with a custom architecture requires."""

    @property
    def model_path(self) -> Path:
        """Absolute, so that Snakemake does not take it for an output that it should update."""
        return (self.path / "model.pt" if self.path.is_dir() else self.path).resolve()


class People(Frozen):
    datasets: Labels
    """The benchmarks: built-in names, including `kiloword`, or the path of your own `FILE.py`."""
    decisions: dict[Name, DecisionTable | None]
    """Your own lexical decision tables. Each is a further benchmark."""
    models: Labels | None
    """Entries of `models` or `sweeps`; `null` is the entries of `models` that you added."""
    readers: dict[Name, dict[str, Any] | None]
    """Additional readers, each with the keys of `model` that differ. `null` removes one."""
    presets: dict[Name, dict[str, Any]]
    """Settings that an entry of `readers` with the same name starts from."""
    stored: dict[Name, Annotated[StoredReader, Constraint(before=_expand_path)] | None]
    """Trained readers, each as the path of its `model.pt` or as `path` and `factory`."""
    tables: dict[Name, Path | None]
    """Models given as tables, with a `text` column and numeric columns."""
    lexical_reader: LexicalReaderConfig | None
    """The reader `lexical`, a letter detector with a lexicon. `null` removes it."""
    shipped_scores: bool | None
    """Take `lexical`'s scores from the package and do not train it. `null` does so if you added
    a model and left `lexical_reader` unchanged."""
    seeds: Annotated[int, Constraint(ge=1, le=20)]
    """The number of times that each reader is trained. Its intervals cover these trainings."""
    candidate: Name | None
    """The model that the claims are about; `null` is your first model, or else `lexical`."""
    half: Literal["untouched", "design"]
    """The half of the items that is scored. Use `design` during model development."""
    most_items: Annotated[int, Constraint(ge=40, le=20_000)]
    """The maximum number of items of a built-in lexical decision set, and of priming targets."""
    resamples: Annotated[int, Constraint(ge=100, le=20_000)]
    """The number of bootstrap resamples of the items for each interval."""
