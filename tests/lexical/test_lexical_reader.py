"""The lexical reader: hand-worked matches, decisions on known letters, and a small training."""

import json
from dataclasses import replace
from math import exp, log, log1p
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

import brainlike
from brainlike.core.errors import InputError
from brainlike.lexical import steps
from brainlike.lexical.detector import (
    DetectorArchitecture,
    LetterDetector,
    LetterEvidence,
    encode_texts,
    segment_letters,
)
from brainlike.lexical.lexicon import MatchParameters
from brainlike.lexical.reader import FITTED_PARAMETERS, LexicalReader
from brainlike.lexical.settings import DetectorConfig
from brainlike.lexical.training import train_detector
from brainlike.models.base import Model
from brainlike.stimuli.settings import Canvas

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
CANVAS = Canvas(width=96, height=24, zoom=0.5, background=105)
FONTS = [Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")]
CONFIG = DetectorConfig(
    alphabet="aeknost",
    widths=[8, 16, 16, 32, 32],
    images=3200,
    batch_size=16,
    learning_rate=0.03,
    sizes=(26, 32),
    pixel_noise=5,
)


def make_evidence(texts, slot_count=12):
    indices = encode_texts(texts, LETTERS)
    one_hot = F.one_hot(F.pad(indices, (0, slot_count - indices.shape[1])), 1 + len(LETTERS))
    return LetterEvidence(one_hot[..., 1:].float(), indices.count_nonzero(1))


def make_reader(frequencies):
    """Return a reader whose input is the result of `encode_texts`, instead of images."""
    detector = LetterDetector(DetectorArchitecture(LETTERS, [2] * 5, 0.5, 105, 0))
    reader = LexicalReader.from_words(detector, frequencies)
    reader.detect_letters = lambda indices, observe=None: make_evidence(
        ["".join(LETTERS[index - 1] for index in row if index) for row in indices.tolist()]
    )
    return reader


def compute_times(reader, texts, primes=None):
    prime_indices = primes and encode_texts(primes, LETTERS)
    return reader.compute_decisions(encode_texts(texts, LETTERS), None, prime_indices)[0].tolist()


def compute_reference_mismatch(text, word, match):
    """A direct, unvectorized statement of the mismatch."""
    weights = [match.letter_cost * exp(-match.position_decay * i) for i in range(12)]
    excess = len(text) - len(word)
    mismatch = sum(weights[: len(text)]) + sum(weights[: len(word)])
    mismatch += match.shorter_cost * excess if excess > 0 else -match.longer_cost * excess
    free_offsets = range(min(0, excess), max(0, excess) + 1)
    for j, letter in enumerate(word):
        if text.count(letter) > word[:j].count(letter):
            mismatch -= max(
                match.shift_tolerance ** min(abs(i - j - offset) for offset in free_offsets)
                * (weights[i] + weights[j])
                for i in range(len(text))
                if text[i] == letter
            )
    return mismatch


def test_segmentation_merges_runs_and_keeps_doubled_letters():
    # The frames are: blank, A, A, blank, A, B.
    frames = [[8, 1, 1], [1, 8, 1], [1, 6, 3], [8, 1, 1], [0, 9, 1], [2, 1, 7]]
    logits = torch.tensor([frames, [[8, 1, 1]] * 6]).log()
    probabilities, counts = segment_letters(logits, 4)
    assert counts.tolist() == [3, 0]
    assert probabilities[0].numpy() == pytest.approx(
        np.array([[0.7, 0.2], [0.9, 0.1], [0.1, 0.7], [0, 0]])
    )
    assert not probabilities[1].any()


def test_texts_are_encoded_without_case_or_punctuation():
    assert encode_texts(["aß", "S,"], "AS").tolist() == [[1, 2, 2], [2, 0, 0]]


def test_mismatch_matches_hand_worked_values():
    words = ["CART", "CARD", "CRAT", "CAT", "CARTS", "CARRT", "SLIM"]
    match = MatchParameters(1, shift_tolerance=0.5, longer_cost=0.25, shorter_cost=0.75)
    lexicon = make_reader(dict.fromkeys(words, 1e-4)).lexicon
    mismatch = lexicon.compute_mismatch(make_evidence(["CART"]), match)
    assert mismatch[0].tolist() == pytest.approx([0, 2, 2, 1.75, 1.25, 1.25, 8], abs=1e-5)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.text("ABC", max_size=10), min_size=1, max_size=4),
    st.lists(st.text("ABCD", min_size=1, max_size=9), min_size=2, max_size=6, unique=True),
    st.sampled_from(
        [FITTED_PARAMETERS.neighbourhood, FITTED_PARAMETERS.cohort, FITTED_PARAMETERS.prime]
    ),
)
def test_mismatch_equals_unvectorized_reference(texts, words, match):
    lexicon = make_reader(dict.fromkeys(words, 1e-4)).lexicon
    expected = [[compute_reference_mismatch(text, word, match) for word in words] for text in texts]
    actual = lexicon.compute_mismatch(make_evidence(texts), match).numpy()
    assert actual == pytest.approx(np.array(expected), abs=1e-4)


def test_prior_resolves_ambiguous_letter_but_not_clear_one():
    reader = make_reader({"CAT": 1e-3, "COT": 1e-7})
    evidence = make_evidence(["COT", "COT", "CUT"])
    evidence.probabilities[1, 1, [0, 14]] = torch.tensor([0.4, 0.6])
    state = reader.activate_words(evidence)
    assert state.word_indices.tolist() == [1, 0, 0]
    assert state.is_word.tolist() == [True, True, False]


def test_hyphenated_word_is_matched_by_its_letters():
    state = make_reader({"BAHN": 1e-4, "S-BAHN": 1e-6}).activate_words(make_evidence(["S-Bahn"]))
    assert (state.word_indices.item(), state.is_word.item()) == (1, True)


def test_summed_activity_excludes_only_the_accepted_word():
    reader = make_reader({"CAT": 1e-3, "COT": 1e-7})
    state = reader.activate_words(make_evidence(["CAT", "CUT"]))
    neighbour = exp(-2 * FITTED_PARAMETERS.neighbourhood.letter_cost) / 1e-6
    expected = [log1p(neighbour), log1p(2 * neighbour)]
    assert state.neighbourhood_activity.tolist() == pytest.approx(expected, rel=1e-5)


def test_word_time_falls_with_frequency_and_with_inflections():
    frequencies = {"TABLE": 1e-4, "CHOIR": 1e-6, "JUMPY": 1e-6}
    frequent, rare = compute_times(make_reader(frequencies), ["TABLE", "CHOIR"])
    slope = FITTED_PARAMETERS.word_time.log_frequency
    assert frequent - rare == pytest.approx(slope * log(100), abs=0.5)
    assert compute_times(make_reader(frequencies | {"CHOIRS": 1e-6}), ["CHOIR"])[0] < rare - 20


def test_nonword_time_rises_with_similarity_to_words():
    reader = make_reader({"TABLE": 1e-4, "CABLE": 1e-5, "TALLY": 1e-6})
    two_neighbours, one_neighbour, unrelated = compute_times(reader, ["MABLE", "TABLO", "XQZVW"])
    assert two_neighbours > one_neighbour > unrelated > 0


def test_priming_is_graded_for_words_and_absent_for_nonwords():
    reader = make_reader({"DESIGN": 1e-4, "TABLE": 1e-4})
    primes = ["design", "desgin", "desvan", "voctal"]
    saved = np.subtract(
        compute_times(reader, ["DESIGN"]), compute_times(reader, ["DESIGN"] * 4, primes)
    )
    assert saved[[0, 3]] == pytest.approx([FITTED_PARAMETERS.identity_priming, 0], abs=1e-3)
    assert (np.diff(saved) < 0).all()
    assert compute_times(reader, ["DESIGM"], ["desigm"]) == compute_times(reader, ["DESIGM"])


@pytest.mark.parametrize(
    ("frequencies", "message"),
    [
        ({"CAT": 0.1, "КОТ": 0.1}, "'КОТ' cannot be spelled"),
        ({"CAT": 0.1, "COT": 250}, "frequency of 'COT'"),
        ({"CAT": 0.1}, "at least 2 words"),
    ],
)
def test_invalid_lexicon_is_rejected(frequencies, message):
    with pytest.raises(InputError, match=message):
        make_reader(frequencies)


@pytest.mark.parametrize("changes", [{"alphabet": "aB"}, {"alphabet": "a1"}, {"sizes": (30, 20)}])
def test_invalid_detector_config_is_rejected(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        replace(CONFIG, **changes)


def test_training_depends_only_on_the_seed():
    config, device = replace(CONFIG, images=48), torch.device("cpu")
    first, repeated, other = (
        train_detector(config, CANVAS, FONTS, seed, device).output.weight for seed in (0, 0, 1)
    )
    assert torch.equal(first, repeated)
    assert not torch.equal(first, other)


def run_detector_step(directory):
    steps.TrainDetector(
        config=CONFIG,
        canvas=CANVAS,
        seed=0,
        device="cpu",
        store=directory / "store",
        custom_fonts=FONTS,
        outputs={"model": [directory / "detector.pt"]},
    ).run()


def build_reader(directory, name, words, required="", excluded="", vocabulary=100):
    (output_directory := directory / name).mkdir()
    rows = "".join(f"{word}\t{1e-3 / rank}\n" for rank, word in enumerate(words.split(), 1))
    contents = {"lexicon": f"word\tfrequency\n{rows}", "words": required, "untaught": excluded}
    for key, content in contents.items():
        (output_directory / key).write_text(content, "utf-8")
    steps.BuildReader(
        vocabulary=vocabulary,
        device="cpu",
        detector=directory / "detector.pt",
        custom_fonts=FONTS,
        outputs={
            "model": [output_directory / "model.pt"],
            "metrics": [output_directory / "metrics.json"],
        },
        **{key: output_directory / key for key in contents},
    ).run()
    return brainlike.load(output_directory)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    run_detector_step(path := tmp_path_factory.mktemp("lexical"))
    return path


def test_stored_detector_is_not_trained_again(directory, monkeypatch):
    expected = (directory / "detector.pt").read_bytes()
    monkeypatch.setattr(steps, "train_detector", None)
    run_detector_step(directory)
    assert (directory / "detector.pt").read_bytes() == expected


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", "TOKEN SNAKE STONE NOTES OAK TEA"), ("fi", "KANSA SOTA KONE ASE TAKANA TEKO")],
)
def test_one_detector_reads_each_language_in_any_case(directory, language, words):
    reader = build_reader(directory, language, words)
    for text in (words, words.lower(), words.title()):
        assert reader.read(text.split()) == words.split()
    assert json.loads((directory / language / "metrics.json").read_text())["accuracy"] > 0.9


def test_lexicon_has_required_words_then_frequent_ones(directory):
    words = "TOKEN ZEBRA SNAKE STONE NOTES OAK"
    reader = build_reader(directory, "selection", words, "OAK\n", "SNAKE\n", vocabulary=3)
    assert reader.words == ["TOKEN", "STONE", "OAK"]


def test_loaded_reader_is_a_model_with_batch_independent_layers(directory):
    reader = build_reader(directory, "layers", "TOKEN SNAKE STONE NOTES OAK TEA")
    stimuli = ["stone", "stane", np.full((24, 96), 105, np.uint8)]
    activations = brainlike.compute_activations(reader, stimuli)
    assert isinstance(reader, Model)
    assert list(activations)[4:] == ["conv5", "letters", "words", "lexical activity"]
    assert activations["words"][0].argmax() == reader.words.index("STONE")
    assert not activations["letters"][2].any()
    for layer, values in reader.compute_activations(stimuli[1:2]).items():
        assert values[0] == pytest.approx(activations[layer][1], rel=1e-3, abs=1e-4)
    related, unrelated = reader.decision_time(["STONE"] * 2, primes=["sotne", "kaaak"])
    assert related < unrelated
