"""Simulate a story and scans with known effects that are independent of any network."""

from typing import NamedTuple

import nibabel as nib
import numpy as np
import pandas as pd

from brainlike.core.step import Step
from brainlike.studies.story.alignment import compute_hrf_weights

REGIONS = {1: "topic", 2: "word rate", 3: "noise"}
REPETITION_TIME = 2.0
_TOPICS = (
    "ship sailor wave harbour anchor gull mast tide",
    "cook kettle loaf oven spoon plate onion soup",
    "fox oak owl fern badger moss deer brook",
)
_VERBS = ("saw", "found", "followed", "missed", "passed", "liked")
_CHAPTER_COUNT, _SENTENCE_COUNT, _SENTENCES_PER_TOPIC = 4, 150, 4
_SHAPE, _VOXEL_MM = (9, 10, 6), 8.0


class StorySimulation(NamedTuple):
    book: str
    words: pd.DataFrame
    atlas: np.ndarray
    affine: np.ndarray
    scans: list[np.ndarray]


def simulate_story(participants: int, seed: int) -> StorySimulation:
    """Simulate a book, the word times of its first chapter, and each participant's scans.

    One region responds to the topic, one to the word rate, and one contains only noise.
    """
    rng = np.random.default_rng(seed)
    chapters = [_generate_chapter(rng) for _ in range(_CHAPTER_COUNT)]
    book = "".join(f"CHAPTER {n}\n\n{' '.join(c['word'])}\n\n" for n, c in enumerate(chapters, 1))
    story = chapters[0]
    durations = rng.uniform(0.2, 0.5, len(story))
    pauses = rng.exponential(2, len(story)) * (rng.random(len(story)) < 0.1)
    offsets = (durations + pauses).cumsum()
    weights = compute_hrf_weights(offsets, np.arange(0, offsets[-1], REPETITION_TIME))
    topics = np.eye(len(_TOPICS))[story["topic"]]
    regressors = {1: weights @ (topics - topics.mean(axis=0)), 2: weights.sum(axis=1)[:, None]}

    atlas = np.zeros(_SHAPE, np.int16)
    atlas[1:-1, 1:-1, 1:-1] = 3
    atlas[1:4, 1:5, 1:-1], atlas[5:-1, 5:-1, 1:-1] = 1, 2
    scans = []
    for _ in range(participants):
        noise = rng.normal(size=(2, *_SHAPE, weights.shape[0]))
        series = 100 + noise[0] + 0.2 * noise[1].cumsum(axis=-1)
        for label, regressor in regressors.items():
            tuning = rng.normal(size=((atlas == label).sum(), regressor.shape[1]))
            series[atlas == label] += tuning @ (regressor / regressor.std(axis=0)).T
        scans.append((series * (atlas > 0)[..., None]).astype(np.float32))
    affine = np.diag([*[_VOXEL_MM] * 3, 1])
    affine[:3, 3] = -_VOXEL_MM * (np.array(_SHAPE) - 1) / 2
    words = pd.DataFrame({"word": story["word"], "onset": offsets - durations, "offset": offsets})
    return StorySimulation(book, words, atlas, affine, scans)


def _generate_chapter(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    topics = rng.integers(len(_TOPICS), size=_SENTENCE_COUNT // _SENTENCES_PER_TOPIC)
    for topic in topics.repeat(_SENTENCES_PER_TOPIC):
        first, second = rng.choice(_TOPICS[topic].split(), 2)
        rows += [(word, topic) for word in ("the", first, rng.choice(_VERBS), "a", f"{second}.")]
    return pd.DataFrame(rows, columns=["word", "topic"])


class SimulateStory(Step):
    """Write a simulated book, word times and scans in the formats of custom data."""

    seed: int

    def run(self) -> None:
        simulation = simulate_story(len(self.outputs["scans"]), self.seed)
        self.output("book").write_text(simulation.book, "utf-8")
        self.write(words=simulation.words)
        self.write(atlas_labels=pd.DataFrame(REGIONS.items(), columns=["index", "name"]))
        paths = [self.output("atlas"), *self.outputs["scans"]]
        for values, path in zip([simulation.atlas, *simulation.scans], paths, strict=True):
            nib.save(nib.Nifti1Image(values, simulation.affine), path)
