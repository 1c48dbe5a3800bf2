"""Read and validate the user's stimulus table."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from brainlike.core.columns import normalize_label
from brainlike.core.errors import InputError
from brainlike.core.files import hash_file
from brainlike.core.user_tables import join_id_columns, read_user_table
from brainlike.stimuli.conditions import PAPER_WORD_CONDITIONS
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.frequency_lookup import FrequencyLookup
from brainlike.stimuli.settings import StimulusTable
from brainlike.stimuli.writing import apply_letter_case

MAX_STIMULI = 20_000
DEFAULT_CONDITION = "all"
_MAX_CHARACTERS = 200
_MIN_KNOWN_FRACTION = 0.8


def read_stimuli(table: StimulusTable) -> list[Stimulus]:
    """Return all rows as stimuli, unvalidated and sorted by id. Identical rows count once."""
    path, columns = table.path, table.columns
    text, condition, image = columns.text, columns.condition, columns.image
    # An optional column is required if the config gives it a non-default name.
    optional_columns = {"text": text, "condition": condition, "image": image}
    required = [*columns.id, *(name for key, name in optional_columns.items() if name != key)]
    cells = read_user_table(path, required, [text, condition, image]).drop_duplicates()
    if condition not in cells:
        cells[condition] = DEFAULT_CONDITION
    if len(cells) > MAX_STIMULI:
        raise InputError(f"{path}: has {len(cells):,} stimuli; the limit is {MAX_STIMULI:,}.")
    texts, image_names = (cells.get(name, [""] * len(cells)) for name in (text, image))
    ids = join_id_columns(cells, columns.id)
    rows = zip(cells.index, ids, texts, cells[condition], image_names, strict=True)
    stimuli = []
    for row, id_, typed, name, image_name in rows:
        relative_path = Path(image_name.replace("\\", "/")).expanduser()
        image_path = path.parent / relative_path if image_name else None
        display_text = apply_letter_case(typed, table.language, table.letter_case)
        mixed_case_text = typed if table.letter_case == "mixed" else None
        label = typed or image_name
        stimuli.append(Stimulus(id_, label, name, display_text, image_path, row, mixed_case_text))
    return sorted(stimuli, key=lambda stimulus: stimulus.id)


def infer_word_conditions(stimuli: Sequence[Stimulus], lookup: FrequencyLookup) -> list[str]:
    """Return the conditions named `word` or mostly in the word list, except nonword labels."""
    known = defaultdict(list)
    for stimulus in stimuli:
        known[stimulus.condition].append(lookup.get_frequency(stimulus.display_text) > 0)
    return [
        name
        for name, is_known in known.items()
        if name.casefold() in PAPER_WORD_CONDITIONS
        or (sum(is_known) >= _MIN_KNOWN_FRACTION * len(is_known) and not _is_nonword_label(name))
    ]


def _is_nonword_label(name: str) -> bool:
    """Detect nonword conditions by name, because web corpora contain many short nonwords."""
    letters = "".join(filter(str.isalpha, name.casefold()))
    parts = ("pseudo", "nonword", "consonant", "symbol")
    return letters == "noisyword" or any(part in letters for part in parts)


def check_stimulus_rows(stimuli: Sequence[Stimulus]) -> Iterator[tuple[int | None, str]]:
    """Yield (row number, error message) for invalid ids and conditions, in file order."""
    by_id: dict[str, Stimulus] = {}
    by_condition: dict[str, Stimulus] = {}
    for stimulus in sorted(stimuli, key=lambda stimulus: stimulus.row or 0):
        row, condition = stimulus.row, stimulus.condition
        if not stimulus.id:
            yield row, "the id is empty."
        elif (first := by_id.setdefault(stimulus.id, stimulus)) is not stimulus:
            yield row, f"the id {stimulus.id!r} is repeated from row {first.row}. Use unique ids."
        first = by_condition.setdefault(normalize_label(condition), stimulus)
        if not condition:
            yield row, "the condition is empty."
        elif first.condition != condition:
            message = f"the condition {condition!r} is {first.condition!r} in row {first.row}."
            yield row, f"{message} Use one spelling."


def check_empty_stimuli(stimuli: Sequence[Stimulus]) -> Iterator[tuple[int | None, str]]:
    """Yield (row number, error message) for each stimulus with neither a text nor an image."""
    for stimulus in stimuli:
        if not (stimulus.display_text or stimulus.image_path):
            yield stimulus.row, "the text is empty."


def check_rendering(
    stimuli: Sequence[Stimulus],
    word_conditions: Container[str],
    display: StimulusRenderer | None,
    has_reader: bool,
) -> Iterator[tuple[int | None, str]]:
    """Yield (row number, error message) for each stimulus that cannot be rendered on the canvas.

    If `display` is None, only the texts are checked. If `has_reader`, different texts must also
    differ as displayed.
    """
    by_display: dict[str, Stimulus] = {}
    for stimulus in sorted(stimuli, key=lambda stimulus: stimulus.row or 0):
        row, condition = stimulus.row, stimulus.condition
        if not stimulus.display_text and (not stimulus.image_path or condition in word_conditions):
            yield row, "the text is empty."
            continue
        if len(stimulus.display_text) > _MAX_CHARACTERS:
            yield row, f"the text is too long: it has over {_MAX_CHARACTERS} characters."
            continue
        text = stimulus.rendered_text
        first = stimulus if stimulus.image_path else by_display.setdefault(text, stimulus)
        if has_reader and first.text != stimulus.text:
            message = f"{stimulus.text!r} and {first.text!r} in row {first.row} look the same"
            hint = "Change one, or set lexicon.letter_case to mixed."
            yield row, f"{message} ({stimulus.display_text}). {hint}"
        try:
            if display:
                display.draw(stimulus)
        except InputError as error:
            yield row, str(error)


def split_texts(
    stimuli: Sequence[Stimulus], word_conditions: Container[str]
) -> tuple[set[str], set[str]]:
    """Return the displayed texts that are in every vocabulary, and those that are in none."""
    words = {s.display_text for s in stimuli if s.display_text and s.condition in word_conditions}
    return words, {s.display_text for s in stimuli} - words


def find_repeated_items(
    stimuli: Sequence[Stimulus], noisy_conditions: Iterable[str]
) -> dict[str, str]:
    """Map the id of each stimulus that repeats a text or image to the id of the first one."""
    first_ids: dict[object, str] = {}
    noisy_conditions, repeats = set(map(str.casefold, noisy_conditions)), {}
    for stimulus in stimuli:
        if not (stimulus.rendered_text or stimulus.image_path):
            continue
        text_key = stimulus.rendered_text, stimulus.condition.casefold() in noisy_conditions
        display_key = hash_file(stimulus.image_path) if stimulus.image_path else text_key
        if (first := first_ids.setdefault(display_key, stimulus.id)) != stimulus.id:
            repeats[stimulus.id] = first
    return repeats
