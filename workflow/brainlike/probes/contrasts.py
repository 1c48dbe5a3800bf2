"""Specify and render the stimuli of Figure 7's eleven contrasts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from brainlike.core.files import derive_seed
from brainlike.stimuli.display import select_stimulus_font
from brainlike.stimuli.drawing import TextRenderer, to_grey_levels
from brainlike.stimuli.fonts import find_bundled_fonts, read_font_characters
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.shapes import SYMBOLS
from brainlike.stimuli.word_statistics import (
    compute_mean_ngram_frequency,
    compute_ngram_frequencies,
    count_neighbours,
    select_contrasting_bigrams,
)
from brainlike.stimuli.writing import count_letters, is_mark

_MIN_STIMULI = 10  # two covariates and their squares then leave four degrees of freedom
_MAX_NOISE_IMAGES = 1000
_BIGRAM_COUNT = 50
_SYMBOL_COUNT = 5
_HEAVY_FONT, _COMIC_FONT = "Anton", "Delius"


class ProbeStimulus(NamedTuple):
    id: str
    """Seeds the pixel noise and unit noise. A stimulus in several contrasts is measured once."""
    text: str
    font: Path
    size: float
    noise: float = 0


@dataclass
class ProbeContrast:
    items: list[ProbeStimulus]
    values: np.ndarray
    """The manipulated property of each item."""
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    control_edges: bool = False
    """Whether the number of edge pixels in the rendered image is also a covariate."""


class ContrastError(Exception):
    """The contrast cannot be constructed for this language or vocabulary."""


class ProbeSet:
    """Builds and renders the probe stimuli for one model.

    Parameters
    ----------
    vocabulary : mapping
        The frequency of each of the model's words.
    canvas : Canvas
    fonts : sequence of Path
        The fonts that the model was trained on.
    most_stimuli : int
        The limit on the number of stimuli of one kind in a contrast.
    trained_sizes : sequence of float
        The smallest and largest font size in training.
    length : int
        The number of letters, in contrasts that keep it constant.
    pixel_noise : float
        The standard deviation of the noise, in grey levels.
    seed : int
    """

    def __init__(
        self,
        vocabulary: Mapping[str, float],
        canvas: Canvas,
        fonts: Sequence[Path],
        *,
        most_stimuli: int,
        trained_sizes: Sequence[float],
        length: int,
        pixel_noise: float,
        seed: int,
    ) -> None:
        self._vocabulary, self.canvas, self._seed = vocabulary, canvas, seed
        self._max_stimuli, self._length = most_stimuli, length
        # Models do not generalize to font sizes outside the training range.
        self._sizes = np.linspace(trained_sizes[0], trained_sizes[1], 8).tolist()
        self._size = sum(trained_sizes) / 2
        self._pixel_noise = pixel_noise
        self._font = select_stimulus_font(vocabulary, fonts)
        self._get_renderer = cache(
            lambda font, size: TextRenderer.from_line_height(font, size, canvas)
        )
        self._is_text_visible = cache(lambda text, *style: self._get_renderer(*style).fits(text))
        words = sorted(
            word for word in vocabulary if read_font_characters(self._font).issuperset(word)
        )
        self._create_rng("words").shuffle(words)
        self._all_words = list(filter(self._is_visible, self._make_stimuli("word", words)))
        self._letter_frequencies = compute_ngram_frequencies(words, 1)

    def build_contrasts(self) -> tuple[dict[str, ProbeContrast], dict[str, str]]:
        """Return the available contrasts and the skip reasons of the others, both keyed by name."""
        words = self._all_words[: self._max_stimuli]
        builders: dict[str, Callable[[], ProbeContrast]] = {
            "pure noise": self._build_pure_noise,
            "noisy word": self._build_noisy_word,
            "number of letters": lambda: self._build_length_contrast(words),
            "number of symbols": lambda: self._build_length_contrast(self._generate_symbols()),
            "word against symbols": self._build_word_against_symbols,
            "font family": self._build_font_family,
            "font size": self._build_font_size,
            "letter frequency": self._build_letter_frequency,
            "bigram frequency": self._build_bigram_frequency,
            "word frequency": self._build_word_frequency,
            "neighbours": self._build_neighbours,
        }
        contrasts, skipped = {}, {}
        for name, build in builders.items():
            try:
                contrast = build()
                if len(contrast.items) < _MIN_STIMULI:
                    raise ContrastError(f"only {len(contrast.items)} stimuli can be drawn for it")
                if np.ptp(contrast.values) == 0:
                    raise ContrastError("all these words have the same value")
                contrasts[name] = contrast
            except ContrastError as reason:
                skipped[name] = str(reason)
        return contrasts, skipped

    def draw(self, item: ProbeStimulus) -> np.ndarray:
        """Render a stimulus, blended with noise. A noise level of 1 gives pure noise."""
        canvas = self.canvas
        image = self._get_renderer(item.font, item.size).draw(item.text or " ")
        if not item.noise:
            return image
        rng = np.random.default_rng(derive_seed(self._seed, "probe noise", item.id))
        noise = rng.normal(canvas.background, self._pixel_noise, image.shape)
        return to_grey_levels((1 - item.noise) * image + item.noise * noise)

    def _create_rng(self, purpose: str) -> Random:
        return Random(derive_seed(self._seed, "probes", purpose))

    def _make_stimuli(self, kind: str, texts: Sequence[str]) -> list[ProbeStimulus]:
        font, size = self._font, self._size
        return [ProbeStimulus(f"{kind} {i}", text, font, size) for i, text in enumerate(texts)]

    def _is_visible(self, *items: ProbeStimulus) -> bool:
        return all(self._is_text_visible(item.text, item.font, item.size) for item in items)

    def _select_words(self, max_count: int) -> list[ProbeStimulus]:
        """Return up to `max_count` words of the configured length."""
        words = [item for item in self._all_words if count_letters(item.text) == self._length]
        if len(words) < _MIN_STIMULI:
            raise ContrastError(
                f"the vocabulary has only {len(words)} words of {self._length} letters"
            )
        return words[: min(max_count, self._max_stimuli)]

    def _build_noise_contrast(
        self, items: Sequence[ProbeStimulus], max_level: float
    ) -> ProbeContrast:
        levels = np.linspace(0, max_level, len(items))
        noisy = [
            i._replace(id=f"noisy {i.id}", noise=x) for i, x in zip(items, levels, strict=True)
        ]
        return ProbeContrast(noisy, levels)

    def _build_pure_noise(self) -> ProbeContrast:
        texts = [""] * min(_MAX_NOISE_IMAGES, self._max_stimuli)
        return self._build_noise_contrast(self._make_stimuli("blank", texts), 1)

    def _build_noisy_word(self) -> ProbeContrast:
        return self._build_noise_contrast(self._select_words(_MAX_NOISE_IMAGES), 0.5)

    def _build_length_contrast(self, items: list[ProbeStimulus]) -> ProbeContrast:
        return ProbeContrast(items, np.array([count_letters(item.text) for item in items]))

    def _generate_symbols(self) -> list[ProbeStimulus]:
        rng = self._create_rng("symbols")
        lengths = [count_letters(item.text) for item in self._all_words[: self._max_stimuli]]
        texts = ["".join(rng.choices(SYMBOLS[:_SYMBOL_COUNT], k=size)) for size in lengths]
        return list(filter(self._is_visible, self._make_stimuli("symbols", texts)))

    def _build_word_against_symbols(self) -> ProbeContrast:
        symbols, words = self._generate_symbols(), self._all_words[: self._max_stimuli]
        return ProbeContrast(symbols + words, np.repeat([0, 1], [len(symbols), len(words)]))

    def _build_style_contrast(
        self, styles: Sequence[tuple[Path, float]], values: Sequence[float]
    ) -> ProbeContrast:
        """Cross the same words with every (font, size), so that word identity is not a confound."""
        words = self._select_words(max(_MIN_STIMULI, _MAX_NOISE_IMAGES // len(styles)))
        items = []
        for word in words[: self._max_stimuli // len(styles)]:
            row = [ProbeStimulus(f"{word.id} in {f.name} {s}", word.text, f, s) for f, s in styles]
            items += row if self._is_visible(*row) else []
        return ProbeContrast(items, np.tile(values, len(items) // len(styles)))

    def _build_font_family(self) -> ProbeContrast:
        fonts = {name: find_bundled_fonts()[name] for name in (_HEAVY_FONT, _COMIC_FONT)}
        letters = self._letter_frequencies
        if names := " or ".join(
            n for n in fonts if not read_font_characters(fonts[n]).issuperset(letters)
        ):
            raise ContrastError(f"the language's letters are not all in {names}")
        return self._build_style_contrast([(font, self._size) for font in fonts.values()], [0, 1])

    def _build_font_size(self) -> ProbeContrast:
        return self._build_style_contrast([(self._font, size) for size in self._sizes], self._sizes)

    def _generate_strings(
        self, kind: str, ngrams: Sequence[str], count: int
    ) -> list[ProbeStimulus]:
        """Generate random concatenations of `count` n-grams."""
        if len(ngrams) < 2 or any(map(is_mark, self._letter_frequencies)):
            raise ContrastError(f"random {kind} make no well-formed strings in this vocabulary")
        rng = self._create_rng(kind)
        texts = ["".join(rng.choices(ngrams, k=count)) for _ in range(self._max_stimuli)]
        return list(filter(self._is_visible, self._make_stimuli(kind, texts)))

    def _build_letter_frequency(self) -> ProbeContrast:
        items = self._generate_strings("letters", list(self._letter_frequencies), self._length)
        frequencies = compute_mean_ngram_frequency(_get_texts(items), self._letter_frequencies, 1)
        return ProbeContrast(items, frequencies, control_edges=True)

    def _build_bigram_frequency(self) -> ProbeContrast:
        bigrams = compute_ngram_frequencies(_get_texts(self._all_words), 2)
        common, rare = select_contrasting_bigrams(bigrams, self._letter_frequencies, _BIGRAM_COUNT)
        items = self._generate_strings("bigrams", common + rare, self._length // 2)
        texts = _get_texts(items)
        covariates = {
            "letter frequency": compute_mean_ngram_frequency(texts, self._letter_frequencies, 1)
        }
        return ProbeContrast(
            items, compute_mean_ngram_frequency(texts, bigrams, 2), covariates, control_edges=True
        )

    def _build_word_frequency(self) -> ProbeContrast:
        words = self._select_words(self._max_stimuli)
        log_frequencies = np.log10([self._vocabulary[word.text] for word in words])
        return ProbeContrast(words, log_frequencies, control_edges=True)

    def _build_neighbours(self) -> ProbeContrast:
        frequency = self._build_word_frequency()
        counts = count_neighbours(_get_texts(frequency.items), self._vocabulary)
        covariates = {"word frequency": frequency.values}
        return ProbeContrast(frequency.items, counts, covariates, control_edges=True)


def _get_texts(items: Sequence[ProbeStimulus]) -> list[str]:
    return [item.text for item in items]
