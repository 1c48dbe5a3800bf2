"""Validate the stimuli and summarize them before any job runs.

Fonts, word lists and pandas are loaded only if the user supplies a file.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import write_json
from brainlike.core.schema import select_fields
from brainlike.planning.config import Config
from brainlike.planning.downloads import (
    count_experiment_words,
    get_imported_table_path,
    get_release_inputs,
)
from brainlike.planning.stamps import hash_contents
from brainlike.stimuli.conditions import (
    PAPER_CONDITIONS,
    PAPER_WORD_CONDITIONS,
    Design,
    build_design,
    check_condition_names,
    make_stimulus_id,
)
from brainlike.stimuli.frequencies import list_wordfreq_languages, read_frequencies
from brainlike.stimuli.lexicon import select_lexicon
from brainlike.stimuli.settings import (
    LexiconColumns,
    LexiconConfig,
    RenderingConfig,
    StimulusColumns,
    StimulusTable,
)
from brainlike.training.models import ModelConfig

if TYPE_CHECKING:
    from brainlike.stimuli.display import Stimulus

_CHECKED_IMAGE_DIRECTORY = Path(".snakemake", "checked_images")
_LANGUAGES_WITHOUT_BUNDLED_FONTS = ("bn", "hi", "ja", "ko", "ta", "ur", "zh")


@dataclass
class StimulusSummary:
    errors: list[str] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)
    """The condition of each id. Empty for an unreadable table and for the authors' release."""
    design: Design = field(
        default_factory=lambda: Design(conditions=[], contrasts=[], word_conditions=[])
    )
    words: int = 0
    """The number of distinct real words, all of which each vocabulary must contain."""
    pictures: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_texts: bool = True
    """Whether any stimulus has a text."""
    is_rendered: bool = True
    """Whether all stimuli are rendered on the canvas, for a model or a covariate."""

    @property
    def conditions(self) -> list[str]:
        return self.design.conditions

    @property
    def paper_conditions(self) -> bool:
        return set(self.conditions) == set(PAPER_CONDITIONS)


def check_stimuli(config: Config, models: dict[str, ModelConfig]) -> StimulusSummary:
    summary = StimulusSummary()
    frequencies: dict[str, float] = {}
    with collect_errors(summary.errors):
        if needs_lexicon(config):
            frequencies = _read_frequencies_if_needed(config)
    fonts_valid = _check_font_files(config, summary)

    words: set[str] = set()
    non_words: set[str] = set()
    if config.release.recordings:
        with collect_errors(summary.errors):
            _describe_released(config, summary)
    elif source := get_stimulus_source(config):
        with collect_errors(summary.errors):
            words, non_words = _check_table(config, source, frequencies, fonts_valid, summary)
    else:
        _describe_generated(config, summary)

    available = config.lexicon.size
    if frequencies:
        lexicon = select_lexicon(frequencies, config.language, config.lexicon, words, non_words)
        available = len(lexicon.frequencies)
        if fonts_valid:
            from brainlike.stimuli.fonts import select_training_fonts

            # Do not report the words of invalid rows again as missing glyphs.
            required_words = lexicon.frequencies.keys() - (words if summary.errors else set())
            with collect_errors(summary.errors):
                select_training_fonts(set("".join(required_words)), config.lexicon.fonts)
    if not (config.release.recordings or config.stimuli.table):
        excludes_noisy_words = "noisy word" not in summary.design.word_conditions
        available -= excludes_noisy_words * config.stimuli.per_condition
    if oversized := [
        f"{n} ({m.vocabulary:,})" for n, m in models.items() if m.vocabulary > available
    ]:
        summary.errors.append(
            f"lexicon: has {available:,} usable words, too few for the vocabulary of "
            f"{', '.join(oversized[:4])}{' and others' if len(oversized) > 4 else ''}. Lower "
            "`vocabulary` under model, models and sweeps, or raise lexicon.size and give a longer "
            "word list."
        )
    return summary


def needs_lexicon(config: Config) -> bool:
    """Return whether a reader is trained on the lexicon, or the stimuli are generated from it."""
    return config.models["final"] is not None or config.stimuli.table is None


def get_stimulus_source(config: Config) -> StimulusTable | None:
    """Return the stimulus table's settings, or None if the stimuli are generated."""
    path, columns = config.stimuli.table, config.stimuli.columns
    if config.release.recordings:
        path = Path(get_imported_table_path(config, "stimuli"))
        columns = StimulusColumns(id=["id"], text="text", condition="condition", image="image")
    case = config.lexicon.letter_case
    if path is None:
        return None
    return StimulusTable(path=path, columns=columns, language=config.language, letter_case=case)


def get_lexicon_config(config: Config) -> LexiconConfig:
    if not config.release.lexicon:
        return config.lexicon
    columns = LexiconColumns(word="word", frequency="frequency")
    return replace(
        config.lexicon, table=Path(get_imported_table_path(config, "lexicon")), columns=columns
    )


def get_rendering_config(config: Config) -> RenderingConfig:
    adapt = config.stimuli.adapt_pictures and not config.release.recordings
    return select_fields(
        RenderingConfig,
        config.stimuli,
        fonts=list(map(str, config.lexicon.fonts)),
        adapt_pictures=adapt,
    )


def get_language_lexicon(config: Config, language: str) -> LexiconConfig:
    """Return lexicon settings. The user's word list, alphabet and fonts apply to one language."""
    is_primary = language == config.language
    return (
        config.lexicon
        if is_primary
        else replace(config.lexicon, table=None, alphabet=None, fonts=[])
    )


def get_language_rendering(config: Config, language: str) -> RenderingConfig:
    """Return the rendering settings for noise-free texts other than the study's stimuli."""
    clean = replace(get_rendering_config(config), noisy_conditions=[], pixel_noise=0)
    return clean if language == config.language else replace(clean, font=None, fonts=[])


def _read_frequencies_if_needed(config: Config) -> dict[str, float]:
    """Read the word frequencies if user input must be validated against them."""
    lexicon = config.lexicon
    if not lexicon.table and config.language not in (languages := list_wordfreq_languages()):
        raise InputError(
            f"language: wordfreq has no {config.language!r}. Use one of {', '.join(languages)}, or "
            "give your own word frequencies as lexicon.table."
        )
    has_user_input = lexicon.table or lexicon.fonts or lexicon.alphabet or config.stimuli.table
    if has_user_input or config.language in _LANGUAGES_WITHOUT_BUNDLED_FONTS:
        return read_frequencies(config.language, lexicon)
    return {}


def _check_font_files(config: Config, summary: StimulusSummary) -> bool:
    error_count = len(summary.errors)
    for font in filter(None, [config.stimuli.font, *config.lexicon.fonts]):
        from brainlike.stimuli.fonts import read_font_characters

        with collect_errors(summary.errors):
            read_font_characters(font)
    names = [font.name.lower() for font in config.lexicon.fonts]
    summary.errors += [
        f"lexicon.fonts: {name} is there twice. Remove or rename one."
        for name in sorted(set(names))
        if names.count(name) > 1
    ]
    return len(summary.errors) == error_count


def _describe_generated(config: Config, summary: StimulusSummary) -> None:
    options, lexicon = config.stimuli, config.lexicon
    count = options.per_condition
    summary.ids = {
        make_stimulus_id(name, n): name for name in PAPER_CONDITIONS for n in range(count)
    }
    summary.design = build_design(PAPER_CONDITIONS, PAPER_WORD_CONDITIONS, options)
    summary.words = len(summary.design.word_conditions) * count
    summary.errors += check_condition_names(PAPER_CONDITIONS, options)
    if set(summary.design.word_conditions) - {"noisy word"} != {"word"}:
        summary.errors.append(
            "stimuli.word_conditions: without your own stimuli.table, it is [word] or "
            "[noisy word, word]."
        )
    if not lexicon.shortest <= min(options.lengths) <= max(options.lengths) <= lexicon.longest:
        summary.errors.append(
            f"stimuli.lengths: the lexicon's words have {lexicon.shortest} to {lexicon.longest} "
            "letters. Use lengths in that range."
        )


def _describe_released(config: Config, summary: StimulusSummary) -> None:
    options = config.stimuli
    summary.design = build_design(PAPER_CONDITIONS, PAPER_WORD_CONDITIONS, options)
    summary.errors += check_condition_names(PAPER_CONDITIONS, options)
    summary.pictures = [Path(get_release_inputs(config, "pictures")["pictures"])]
    summary.words = count_experiment_words(config, summary.design.word_conditions)


def _check_table(
    config: Config,
    source: StimulusTable,
    frequencies: dict[str, float],
    fonts_valid: bool,
    summary: StimulusSummary,
) -> tuple[set[str], set[str]]:
    from brainlike.core.user_tables import format_row_errors
    from brainlike.stimuli import user_stimuli
    from brainlike.stimuli.display import StimulusRenderer, list_rendered_texts
    from brainlike.stimuli.frequency_lookup import FrequencyLookup, describe_missing_frequencies

    options = config.stimuli
    path, stimuli = source.path, user_stimuli.read_stimuli(source)
    conditions = {stimulus.condition for stimulus in stimuli} - {""}
    summary.has_texts = any(stimulus.display_text for stimulus in stimuli)
    networks = list(filter(None, config.networks.values()))
    has_reader = needs_lexicon(config) or any(network.released for network in networks)
    summary.is_rendered = (
        has_reader
        or "pixel contrast" in config.covariates
        or bool(networks and not any(stimulus.image_path for stimulus in stimuli))
    )
    inferred, lookup = [], FrequencyLookup(frequencies, config.language, source.letter_case)
    if config.stimuli.word_conditions is None and needs_lexicon(config):
        inferred = user_stimuli.infer_word_conditions(stimuli, lookup)
        if (
            conditions == {user_stimuli.DEFAULT_CONDITION}
            and not inferred
            and any(s.display_text for s in stimuli)
        ):
            summary.errors.append(
                f"{path}: the word list of {config.language!r} lacks many of its texts. Set "
                "stimuli.word_conditions to [all] if they are words, or to [] if not. If some "
                "are, add a column of conditions."
            )
    summary.design = build_design(conditions, inferred, options)
    summary.ids = {stimulus.id: stimulus.condition for stimulus in stimuli if stimulus.id}
    summary.pictures = sorted({stimulus.image_path for stimulus in stimuli if stimulus.image_path})

    # A pretrained network receives image files unchanged, so only its texts are rendered.
    rendered = [s for s in stimuli if summary.is_rendered or (networks and not s.image_path)]
    display = None
    if rendered and fonts_valid:
        texts, rendering = list_rendered_texts(rendered), get_rendering_config(config)
        display = StimulusRenderer(texts, config.canvas, rendering, config.seed)
        display.fit_image_transforms(rendered)
    row_errors = list(user_stimuli.check_stimulus_rows(stimuli))
    row_errors += [] if summary.is_rendered else _check_image_files(stimuli)
    if rendered and not (summary.has_texts or summary.pictures):
        summary.errors.append(
            f"{path}: has no texts in the column {source.columns.text!r} and no images in "
            f"{source.columns.image!r}. Name the column under stimuli.columns."
        )
    elif rendered:
        word_conditions = summary.design.word_conditions
        row_errors += user_stimuli.check_rendering(rendered, word_conditions, display, has_reader)
    elif summary.has_texts:
        row_errors += user_stimuli.check_empty_stimuli(stimuli)
    row_errors.sort(key=lambda error: error[0] or 0)
    summary.errors += format_row_errors(path, row_errors) + check_condition_names(
        conditions, options
    )
    if not summary.errors:
        repeats = user_stimuli.find_repeated_items(stimuli, options.noisy_conditions)
        note = (
            f"Items: {len(stimuli) - len(repeats):,}, as stimuli that look the same count as one."
        )
        summary.notes += [note] * bool(repeats) + (display.notes if display else [])
    if not summary.has_texts:
        summary.errors += [
            f"predictors.{name}: a language model needs texts, but {path} has none in the column "
            f"{source.columns.text!r}. Set stimuli.columns.text."
            for name, predictor in config.predictors.items()
            if predictor and predictor.language_model
        ]
    if len(stimuli) < 3:
        summary.errors.append(f"{path}: correlations over stimuli need at least 3 of them.")
    words, non_words = user_stimuli.split_texts(stimuli, summary.design.word_conditions)
    summary.words, texts = len(words), sorted(words) if frequencies else []
    if missing := describe_missing_frequencies(texts, lookup.get_log_frequencies(texts)):
        summary.notes.append(f"Real words: {missing} They are trained as the rarest word is.")
    return words, non_words


def _check_image_files(stimuli: list[Stimulus]) -> list[tuple[int | None, str]]:
    """Decode each image, unless the same content has passed. Return (row number, error)."""
    from brainlike.stimuli.images import load_greyscale_image

    rows = {stimulus.image_path: stimulus.row for stimulus in stimuli if stimulus.image_path}
    if missing := [path for path in rows if not path.is_file()]:
        return [(rows[path], f"the image {path} does not exist.") for path in missing]
    if not rows or (marker := _CHECKED_IMAGE_DIRECTORY / hash_contents(rows)).exists():
        return []
    errors = []
    for path, row in rows.items():
        try:
            load_greyscale_image(path, 0)
        except InputError as error:
            errors.append((row, str(error)))
    if not errors:
        write_json(marker, None)
    return errors
