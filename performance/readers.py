"""`reader.read` with the model `final`, against Pillow and standard PyTorch layers."""

from collections.abc import Iterator
from functools import partial

from performance.baselines import read_words, to_standard_layers
from performance.setups import RESULTS
from performance.timing import Measurement, time_interleaved

import brainlike


def measure() -> Iterator[Measurement]:
    reader = brainlike.load(RESULTS / "models/final")
    baseline = to_standard_layers(reader.network).eval()
    size = reader.canvas.width, reader.canvas.height
    for word_count, repeats in ((1, 50), (1000, 3), (10_000, 1)):
        words = reader.words[-word_count:]
        seconds, baseline_seconds = time_interleaved(
            partial(reader.read, words), partial(read_words, baseline, words, size), repeats=repeats
        )
        name = f"reader.read, n = {word_count:,}"
        yield Measurement(name, seconds, baseline_seconds, "s", baseline_seconds / seconds)
