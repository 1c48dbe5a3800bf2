"""Values measured independently on the real data. BRAINLIKE_DATA is a `data_dir` with them."""

import os
from pathlib import Path

import numpy as np
import pytest
from nilearn.glm.first_level import compute_regressor

from brainlike.studies.story.alignment import ScanTiming, compute_hrf_weights
from brainlike.studies.story.controls import (
    compute_inter_subject_correlation,
    score_uninformative_features,
)
from brainlike.studies.story.mapping import CrossValidationScheme, compute_null_shifts
from brainlike.studies.story.text import load_training_tokens, read_words, tokenize
from helpers import build_study_plan

pytestmark = pytest.mark.skipif("BRAINLIKE_DATA" not in os.environ, reason="needs BRAINLIKE_DATA")
ALICE = Path(os.environ.get("BRAINLIKE_DATA", ""), "alice")
TIMING = ScanTiming(20 + 2.0 * np.arange(362), np.zeros(362, int))


@pytest.fixture(scope="module")
def participants():
    return [
        np.loadtxt(path) for path in sorted(ALICE.glob("roi_10mm/*.txt")) if "s33" not in path.name
    ]


@pytest.fixture(scope="module")
def words():
    return read_words(ALICE / "annotations.tsv", build_study_plan("story", {}).files.columns)[0]


def test_inter_subject_correlation(participants):
    actual = compute_inter_subject_correlation(np.stack(participants, axis=1)).mean(axis=0)
    assert actual.round(3).tolist() == [0.281, 0.137, 0.385, 0.268, 0.186, 0.120]


def test_inflated_scores(participants, mapping):
    shuffled, contiguous, filtered, _, default, constant = score_uninformative_features(
        participants, CrossValidationScheme(TIMING, mapping, 0), 0
    )["value"]
    assert [shuffled, contiguous, filtered, default] == pytest.approx(
        [0.61, 0.22, -0.02, 0], abs=0.03
    )
    assert round(constant, 5) == 0.99999


def test_word_rate_matches_published_regressor(words):
    if not (ALICE / "s18-rate.txt").exists():
        pytest.skip("needs s18-rate.txt, from the parent of the authors' directory of regions")
    offsets, expected = words["offset"].to_numpy(), np.loadtxt(ALICE / "s18-rate.txt")
    actual = compute_hrf_weights(offsets, TIMING.times).sum(axis=1)
    # nilearn rounds events of 50 ms to its grid of 40 ms, and so agrees less well.
    nilearn_regressor, _ = compute_regressor(
        [offsets, 0 * offsets + 0.05, 0 * offsets + 1], "spm", TIMING.times
    )
    assert np.corrcoef([expected, actual, nilearn_regressor[:, 0]])[0, 1:].round(3).tolist() == [
        0.978,
        0.905,
    ]


def test_story_chapter_is_removed_from_training_text(words):
    book, removed = load_training_tokens(
        ALICE / "alice-gutenberg.txt", tokenize(" ".join(words["word"]))
    )
    assert len(words) == 2101
    assert 2100 < removed < 2250
    assert "marmalade" not in book
    assert "curiouser" in book


def test_false_positive_rate_of_random_word_vectors(participants, words, mapping):
    rng, scans = np.random.default_rng(0), np.hstack(participants)[7:]
    scheme = CrossValidationScheme(TIMING[np.arange(7, 362)], mapping, 0)
    weights = compute_hrf_weights(words["offset"].to_numpy(), scheme.timing.times)
    fits = [scheme.fit(weights @ rng.normal(size=(len(words), 50))) for _ in range(100)]
    scores = scheme.score(fits, scans[:, None])[0].mean(axis=2)
    null = scheme.score(fits, scheme.rotate(scans, compute_null_shifts(355, 39)))[0].mean(axis=2)
    assert ((null >= scores).sum(axis=1) <= 1).mean() <= 0.1
