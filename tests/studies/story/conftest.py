import numpy as np
import pytest
from scipy.io import savemat

from brainlike.registry import load_config
from brainlike.studies.story.alignment import compute_hrf_weights
from brainlike.studies.story.simulate import simulate_story


@pytest.fixture(scope="session")
def simulation():
    return simulate_story(participants=1, seed=0)


@pytest.fixture
def mapping():
    return load_config({}).story.mapping


@pytest.fixture(scope="session")
def write_wehbe(simulation):
    """Write two runs that start with fixation. The left region responds to the word "ship"."""

    def write_file(path, seed=0, **overrides):
        texts = [
            "+",
            *simulation.words["word"][:360],
            "+",
            *("@" + simulation.words["word"][360:720]),
        ]
        starts = np.r_[0, 20 + np.arange(360) / 2, 210, 230 + np.arange(360) / 2]
        words = np.empty((1, len(texts)), [("text", object), ("start", object), ("length", object)])
        for index, (text, start) in enumerate(zip(texts, starts, strict=True)):
            words[0, index] = (np.array([[text]], object), start, 0.5)
        seconds = 2.0 * np.arange(210)
        runs = 1 + (seconds >= 210)
        signal = compute_hrf_weights(starts + 0.5, seconds) @ np.array(["ship" in t for t in texts])
        regions = np.array([1, 2, 0, 1] * 6)
        data = np.random.default_rng(seed).normal(size=(210, 24)) + 500 * runs[:, None]
        data[:, regions == 1] += 2 * signal[:, None] / signal.std()
        meta = {
            "colToROInum": regions[None],
            "ROInumToName": np.array([["Temporal_Mid_L", "Temporal_Mid_R"]], object),
            "colToCoord": (1 + np.argwhere(np.ones((4, 3, 2)))).astype(np.uint8),
        }
        content = {"data": data, "time": np.c_[seconds, runs], "words": words, "meta": meta}
        savemat(path, {k: v for k, v in (content | overrides).items() if v is not None})
        return path

    return write_file
