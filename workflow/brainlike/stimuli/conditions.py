"""The experimental design: condition order, contrasts and word conditions."""

from collections.abc import Collection, Iterable
from dataclasses import field
from itertools import pairwise

from brainlike.core.schema import Frozen
from brainlike.stimuli.settings import StimuliConfig

PAPER_CONDITIONS = ("noisy word", "symbols", "consonants", "word", "pseudoword")
# The noisy words were real words too, but were not in the authors' training vocabulary.
PAPER_WORD_CONDITIONS = ("word",)


class Design(Frozen):
    conditions: list[str]
    contrasts: list[tuple[str, str]]
    word_conditions: list[str]
    repeats: dict[str, str] = field(default_factory=dict)
    """Maps the id of each repeated display to the id of its first occurrence."""
    groups: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each further sampled unit, such as the sentence, the label of each stimulus id."""

    def items(self, ids: Iterable[str]) -> list[str]:
        """Return the item of each id: the id of the first stimulus with the same display."""
        return [self.repeats.get(name, name) for name in ids]


def make_stimulus_id(condition: str, index: int) -> str:
    return f"{condition.replace(' ', '_')}_{index + 1:03}"


def build_design(
    conditions: Collection[str], words: Collection[str], config: StimuliConfig
) -> Design:
    """Build the design. Defaults do not depend on the order of `conditions`.

    Parameters
    ----------
    conditions : collection of str
        The conditions that occur in the stimuli.
    words : collection of str
        The word conditions to use if `config.word_conditions` is None.
    config : Stimuli
        The `stimuli` section of the config.

    Returns
    -------
    Design
        The ordered conditions, contrasts and word conditions.
    """
    paper_order = [name for name in PAPER_CONDITIONS if name in conditions]
    is_paper_design = len(paper_order) == len(conditions)
    default_order = paper_order if is_paper_design else sorted(conditions, key=str.casefold)
    order = config.conditions or default_order
    contrasts = pairwise(order) if config.contrasts is None else config.contrasts
    words = words if config.word_conditions is None else config.word_conditions
    return Design(
        conditions=list(order),
        contrasts=list(dict.fromkeys((first, second) for first, second in contrasts)),
        word_conditions=[name for name in order if name in words],
    )


def check_condition_names(conditions: Collection[str], config: StimuliConfig) -> list[str]:
    """Return errors for condition names in `config` that do not match `conditions`."""
    order, contrasts = config.conditions or [], config.contrasts or []
    names_by_key = {
        "conditions": order,
        "contrasts": [name for pair in contrasts for name in pair],
        "word_conditions": config.word_conditions or [],
        # The default need not occur in a user's table.
        "noisy_conditions": [name for name in config.noisy_conditions if name != "noisy word"],
    }
    choices = ", ".join(map(repr, sorted(conditions)))
    errors = [
        f"stimuli.{key}: no stimulus has the condition {name!r}. Use {choices}."
        for key, names in names_by_key.items()
        for name in dict.fromkeys(names)
        if name not in conditions
    ]
    errors += [
        f"stimuli.conditions: has {name!r} {order.count(name)} times. List each condition once."
        for name in sorted(conditions)
        if order and order.count(name) != 1
    ]
    errors += [
        f"stimuli.contrasts: {first!r} is compared with itself. Name two conditions."
        for first, second in contrasts
        if first == second
    ]
    return errors
