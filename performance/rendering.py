"""Rendering of 224 x 224 training images, against Pillow and PNG files."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from performance import baselines
from performance.setups import CPU, FONTS, load_vocabulary, make_paper_setup
from performance.timing import Measurement, make_throughput_row, time_interleaved

from brainlike.training.builders import build_word_task

BATCH_SIZE, BATCH_COUNT = 128, 4


def measure() -> Iterator[Measurement]:
    setup, rng = make_paper_setup(BATCH_SIZE), np.random.default_rng(0)
    words = load_vocabulary(setup)
    images = build_word_task(setup, words, FONTS, CPU).images

    def render() -> None:
        for _ in range(BATCH_COUNT):
            images.draw(rng.integers(len(words), size=BATCH_SIZE), rng, 1.0)

    with TemporaryDirectory() as directory:
        times = time_interleaved(
            render,
            lambda: baselines.write_pngs(Path(directory), list(words), BATCH_SIZE * BATCH_COUNT),
        )
    yield make_throughput_row("rendering at 224 x 224", BATCH_SIZE * BATCH_COUNT, *times)
