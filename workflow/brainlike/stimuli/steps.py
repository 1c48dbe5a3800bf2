"""Steps that build the lexicon, collect the fonts, and list and render the stimuli."""

import logging
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.files import write_json
from brainlike.core.schema import serialize
from brainlike.core.step import Json, Step
from brainlike.core.tables import Table
from brainlike.stimuli.conditions import Design, make_stimulus_id
from brainlike.stimuli.display import Stimulus, StimulusRenderer, list_rendered_texts
from brainlike.stimuli.fonts import copy_regular_font, select_training_fonts
from brainlike.stimuli.frequencies import (
    list_wordfreq_languages,
    load_wordfreq_frequencies,
    read_frequencies,
)
from brainlike.stimuli.generate import generate_conditions
from brainlike.stimuli.lexicon import DroppedWord, select_lexicon
from brainlike.stimuli.settings import Canvas, LexiconConfig, RenderingConfig, StimulusTable
from brainlike.stimuli.shapes import EXPERIMENT_SYMBOLS
from brainlike.stimuli.user_stimuli import find_repeated_items, read_stimuli, split_texts
from brainlike.stimuli.writing import apply_letter_case, to_display_set

log = logging.getLogger(__name__)


class BuildLexicon(Step):
    """Select the lexicon, and list the words that were dropped."""

    language: str
    config: LexiconConfig
    source: StimulusTable | None
    word_conditions: list[str]

    def run(self) -> None:
        stimuli = read_stimuli(self.source) if self.source else []
        words, nonwords = split_texts(stimuli, self.word_conditions)
        frequencies = read_frequencies(self.language, self.config)
        lexicon, dropped = select_lexicon(frequencies, self.language, self.config, words, nonwords)
        self.write(lexicon=pd.DataFrame(lexicon.items(), columns=["word", "frequency"]))
        self.write(dropped=pd.DataFrame(dropped, columns=DroppedWord._fields))
        log.info("%d words selected, %d dropped", len(lexicon), len(dropped))


class DescribeDesign(Step):
    design: Design
    groups: Json
    source: StimulusTable | None
    look: RenderingConfig

    def run(self) -> None:
        stimuli = read_stimuli(self.source) if self.source else []
        repeats = find_repeated_items(stimuli, self.look.noisy_conditions)
        design = replace(self.design, repeats=repeats, groups=self.groups)
        write_json(self.output("design"), serialize(design))


class CollectFonts(Step):
    """Copy the training fonts that cover every letter of the lexicon."""

    lexicon: Table
    custom_fonts: list[Path]

    def run(self) -> None:
        letters = set("".join(self.lexicon["word"]))
        fonts = select_training_fonts(letters, self.custom_fonts)
        directory = self.output("fonts")
        directory.mkdir(parents=True, exist_ok=True)
        for name, font in fonts.items():
            copy_regular_font(font, directory / name)
        log.info("%d fonts cover the lexicon: %s", len(fonts), ", ".join(fonts))


class ListStimuli(BuildLexicon):
    """List the stimuli, and the real words among them."""

    lexicon: Table | None
    """Required only to generate the stimuli."""
    canvas: Canvas
    look: RenderingConfig
    per_condition: int
    lengths: list[int]
    seed: int

    def run(self) -> None:
        stimuli = read_stimuli(self.source) if self.source else self._generate_stimuli()
        self.write(stimuli=pd.DataFrame(stimuli)[["id", "text", "condition"]])
        words, out_of_vocabulary = split_texts(stimuli, self.word_conditions)
        for name, texts in {"words": words, "untaught": out_of_vocabulary}.items():
            self.output(name).write_bytes("".join(f"{text}\n" for text in sorted(texts)).encode())
        log.info("%d stimuli; %d words from %s", len(stimuli), len(words), self.word_conditions)

    def _generate_stimuli(self) -> list[Stimulus]:
        assert self.lexicon is not None
        lexicon = dict(zip(self.lexicon["word"], self.lexicon["frequency"], strict=True))
        return generate_paper_stimuli(
            lexicon,
            self.language,
            self.config,
            StimulusRenderer(set("".join(lexicon)), self.canvas, self.look, self.seed),
            per_condition=self.per_condition,
            lengths=self.lengths,
            seed=self.seed,
        )


class DrawStimuli(Step):
    """Render the stimuli as network inputs."""

    stimuli: Table
    source: StimulusTable | None
    canvas: Canvas
    look: RenderingConfig
    seed: int
    symbols: str | None = None
    """Symbols that replace those of the experiment."""

    def run(self) -> None:
        if self.source:
            stimuli = read_stimuli(self.source)
        else:
            mapping = dict(zip(map(ord, EXPERIMENT_SYMBOLS), cycle(self.symbols or "")))
            rows = self.stimuli.itertuples()
            stimuli = [Stimulus(r.id, r.text, r.condition, r.text.translate(mapping)) for r in rows]
        display = StimulusRenderer(list_rendered_texts(stimuli), self.canvas, self.look, self.seed)
        display.fit_image_transforms(stimuli)
        images = np.empty((len(stimuli), self.canvas.height, self.canvas.width), np.uint8)
        for image, stimulus in zip(images, stimuli, strict=True):
            image[:] = display.draw(stimulus)
        ids, texts = [s.id for s in stimuli], [s.display_text for s in stimuli]
        np.savez_compressed(self.output("images"), ids=ids, texts=texts, images=images)
        log.info(
            "%d stimuli drawn in %s. %s", len(stimuli), display.font.name, " ".join(display.notes)
        )


def generate_paper_stimuli(
    lexicon: dict[str, float],
    language: str,
    config: LexiconConfig,
    display: StimulusRenderer,
    *,
    per_condition: int,
    lengths: list[int],
    seed: int,
) -> list[Stimulus]:
    """Generate the stimuli of the paper's five conditions in `language`."""
    frequencies = read_frequencies(language, config)
    foreign = set()
    if config.table:
        frequencies |= (
            load_wordfreq_frequencies(language) if language in list_wordfreq_languages() else {}
        )
    elif language != "en":
        # Web corpora contain English words and names in every language.
        for typed, frequency in load_wordfreq_frequencies("en", "small").items():
            word = apply_letter_case(typed, language, config.letter_case)
            if frequency > lexicon.get(word, 1) / 10:
                foreign.add(word)
    known_words = to_display_set(frequencies, language, config.letter_case)
    texts = generate_conditions(
        lexicon, known_words, foreign, display.fits, count=per_condition, lengths=lengths, seed=seed
    )
    return [
        Stimulus(make_stimulus_id(condition, index), text, condition, display_text=text)
        for condition in texts
        for index, text in enumerate(texts[condition])
    ]
