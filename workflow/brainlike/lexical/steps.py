"""Steps that train the letter detector, and combine it with the lexicon of a language."""

from collections.abc import Sequence
from dataclasses import field
from math import ceil
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import numpy as np
import torch

from brainlike.core.files import derive_seed, hash_file, write_json
from brainlike.core.schema import deserialize, serialize
from brainlike.core.step import Step
from brainlike.core.store import CacheKey
from brainlike.lexical.reader import LexicalReader
from brainlike.lexical.settings import DetectorConfig
from brainlike.lexical.training import (
    PUNCTUATION,
    TRAINING_VERSION,
    make_image_generator,
    train_detector,
)
from brainlike.networks.device import select_device
from brainlike.networks.storage import StoredModel, load_model, save_model
from brainlike.stimuli.fonts import select_training_fonts
from brainlike.stimuli.lexicon import sort_by_frequency
from brainlike.stimuli.settings import Canvas
from brainlike.training.steps import copy_or_train_model
from brainlike.training.vocabulary import read_lexicon

_TEST_BATCH_SIZE = 32


def select_detector_fonts(config: DetectorConfig, custom_fonts: Sequence[Path]) -> list[Path]:
    """Return `custom_fonts`, or else the bundled fonts that cover the training strings."""
    characters = {*config.alphabet, *config.letters, *PUNCTUATION}
    return list(select_training_fonts(characters, custom_fonts).values())


class TrainDetector(Step):
    """Train a letter detector, or load it from the store. It depends on no language."""

    config: DetectorConfig
    canvas: Canvas
    seed: int
    device: str
    store: Path
    custom_fonts: list[Path] = field(default_factory=list)

    def run(self) -> None:
        fonts = select_detector_fonts(self.config, self.custom_fonts)

        def train(_: Path) -> StoredModel:
            start_time, start_cpu_time = perf_counter(), process_time()
            device = select_device(self.device)
            detector = train_detector(self.config, self.canvas, fonts, self.seed, device)
            metadata = {
                "images": self.config.images,
                "seconds": round(perf_counter() - start_time, 1),
                "cpu_seconds": round(process_time() - start_cpu_time, 1),
                "device": device.type,
            }
            return StoredModel(detector, [], metadata)

        settings = {"detector": self.config, "canvas": self.canvas, "seed": self.seed}
        # `mixed_case` tells `brainlike.load` to draw texts as typed.
        settings = serialize(settings) | {"mixed_case": True}
        data = {"fonts": [*map(hash_file, fonts)]}
        origin = CacheKey("letter detector", TRAINING_VERSION, settings, data)
        copy_or_train_model(self.store, origin, train, self.output("model"))


class BuildReader(Step):
    """Give a trained detector the lexicon of one language, and measure its accuracy."""

    vocabulary: int
    device: str
    detector: Path
    lexicon: Path
    words: Path
    """The words that the lexicon must contain, one per line."""
    untaught: Path
    """The texts that it must not contain."""
    custom_fonts: list[Path] = field(default_factory=list)
    test_images: int = 2000

    def run(self) -> None:
        detector = load_model(self.detector)
        settings = detector.facts["origin"]["settings"]
        config = deserialize(DetectorConfig, settings["detector"])
        frequencies = self._select_words(set(config.letters))
        reader = LexicalReader.from_words(detector.network, frequencies)
        accuracy = compute_accuracy(
            reader.to(select_device(self.device)),
            list(frequencies),
            select_detector_fonts(config, self.custom_fonts),
            deserialize(Canvas, settings["canvas"]),
            config,
            min(self.test_images, 4 * len(frequencies)),
        )
        metadata: dict[str, Any] = {"label": f"{len(frequencies):,} words, lexical", "reads": True}
        metadata |= detector.facts | {"vocabulary": len(frequencies), "accuracy": accuracy}
        save_model(StoredModel(reader, list(frequencies), metadata), self.output("model"))
        write_json(self.output("metrics"), {k: v for k, v in metadata.items() if k != "origin"})

    def _select_words(self, letters: set[str]) -> dict[str, float]:
        """Return the required words, and the most frequent others that `letters` can spell."""
        lexicon = read_lexicon(self.lexicon)
        required, excluded = (
            set(path.read_text("utf-8").splitlines()) for path in (self.words, self.untaught)
        )
        others = [w for w in lexicon.keys() - required - excluded if letters.issuperset(w.upper())]
        others.sort(key=lambda word: (-lexicon[word], word))
        words = [*required, *others[: max(0, self.vocabulary - len(required))]]
        return sort_by_frequency({word: lexicon[word] for word in words})


@torch.no_grad()
def compute_accuracy(
    reader: LexicalReader,
    words: Sequence[str],
    fonts: Sequence[Path],
    canvas: Canvas,
    config: DetectorConfig,
    image_count: int,
) -> float:
    """Return the fraction of new images whose word `reader` identifies among all its `words`.

    Words are sampled uniformly, and drawn in upper, lower or title case in any of `fonts`, with
    the sizes and the pixel noise of `config`.
    """
    rng = np.random.default_rng(derive_seed("lexical reader accuracy"))
    labels = np.resize(rng.permutation(len(words)), image_count)
    device = reader.lexicon.features.device
    texts = [words[label].upper() for label in labels.tolist()]
    generator = make_image_generator(texts, fonts, canvas, config, device, mixed_case=True)
    batches = np.array_split(np.arange(image_count), ceil(image_count / _TEST_BATCH_SIZE))
    predictions = torch.cat([reader(generator.draw(rows, rng)).word_indices for rows in batches])
    return float(np.mean(predictions.cpu().numpy() == labels))
