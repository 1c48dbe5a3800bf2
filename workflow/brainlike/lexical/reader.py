"""The lexical reader: word identification, lexical decision times and priming.

The structure follows Norris and Kinoshita (2012) for the uncertain letter and position evidence,
and Grainger and Jacobs (1996) for a "nonword" deadline that rises with summed lexical activity.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from brainlike.core.errors import InputError
from brainlike.core.schema import deserialize
from brainlike.lexical.detector import (
    DetectorArchitecture,
    LetterDetector,
    LetterEvidence,
    encode_texts,
    segment_letters,
)
from brainlike.lexical.lexicon import Lexicon, MatchParameters, encode_lexicon
from brainlike.networks.base import ActivationCallback, AddNoise, ReaderNetwork

_EXTRA_SLOT_COUNT = 3  # input letters beyond the length of the longest word
_CANDIDATE_COUNT = 8
_MIN_RELATIVE_LIKELIHOOD = 0.01  # of an accepted word, relative to the most probable string
_MAX_MISMATCH = 60.0  # avoids denormal values of exp(-mismatch), which are slow
_REFERENCE_LENGTH = 7
_RESTING_ACTIVITY = 1e-6  # the summed activity without any similar word


@dataclass(frozen=True)
class TimeCoefficients:
    """A linear model of a decision time, in milliseconds."""

    intercept: float
    length: float
    """Like `length_squared`, it applies to the number of detected letters minus 7."""
    activity: float
    length_squared: float = 0
    log_frequency: float = 0

    def compute_times(self, lengths: Tensor, activity: Tensor, log_frequencies: Tensor) -> Tensor:
        centred = lengths - _REFERENCE_LENGTH
        return (
            self.intercept
            + centred * (self.length + self.length_squared * centred)
            + self.activity * activity
            + self.log_frequency * log_frequencies
        )


@dataclass(frozen=True)
class DecisionParameters:
    """The parameters of the lexical stage. A model file stores them."""

    neighbourhood: MatchParameters
    """Activates every similar word, whatever its frequency."""
    cohort: MatchParameters
    """Activates the words that begin like the input, such as its inflections."""
    prime: MatchParameters
    """A brief prime leaves the positions of its letters uncertain."""
    frequency_exponent: float
    """The prior of a word is its frequency per million to this power."""
    word_time: TimeCoefficients
    nonword_time: TimeCoefficients
    identity_priming: float
    """The time that an identical prime saves, in milliseconds. It sets only the scale."""


# Fitted to validation splits of human data, as docs/readers.md describes.
FITTED_PARAMETERS = DecisionParameters(
    neighbourhood=MatchParameters(letter_cost=2.2, longer_cost=1.5, shorter_cost=2.9),
    cohort=MatchParameters(
        letter_cost=10.5,
        position_decay=0.44,
        shift_tolerance=0.15,
        longer_cost=3.5,
        shorter_cost=1.6,
    ),
    prime=MatchParameters(letter_cost=1, position_decay=0.15, shift_tolerance=0.7),
    frequency_exponent=0.36,
    word_time=TimeCoefficients(intercept=850, length=6.5, activity=-10.6, log_frequency=-19.6),
    nonword_time=TimeCoefficients(intercept=647, length=43, activity=19.1, length_squared=3.4),
    identity_priming=40,
)


@dataclass(frozen=True)
class LexicalArchitecture:
    detector: DetectorArchitecture
    word_count: int
    max_length: int
    feature_count: int
    parameters: DecisionParameters


class LexicalState(NamedTuple):
    """The lexicon's response to a batch of images. Each field has shape (batch_size,)."""

    word_indices: Tensor
    is_word: Tensor
    """Whether that word was accepted. Otherwise it is only the nearest word."""
    neighbourhood_activity: Tensor
    """The log of the summed activity of all words but the accepted one. It is 0 at rest."""
    cohort_activity: Tensor
    """The same for the activity that is weighted by early letters and by frequency."""


class LexicalReader(ReaderNetwork):
    """A letter detector that feeds a lexicon. Only the detector is trained."""

    kind = "lexical"

    def __init__(self, architecture: LexicalArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.detector = LetterDetector(architecture.detector)
        self.lexicon = Lexicon(
            architecture.word_count, architecture.max_length, architecture.feature_count
        )

    @classmethod
    def from_dict(cls, architecture: dict[str, Any]) -> Self:
        return cls(deserialize(LexicalArchitecture, architecture))

    @classmethod
    def from_words(cls, detector: LetterDetector, frequencies: Mapping[str, float]) -> Self:
        """Combine a trained detector with a lexicon.

        Parameters
        ----------
        detector : LetterDetector
        frequencies : mapping of str to float
            The relative frequency of each word, as a fraction of running text. The word units are
            in this order. Punctuation, such as the hyphen of `S-Bahn`, is ignored in matching.

        Returns
        -------
        reader : LexicalReader
            In evaluation mode, on the CPU.
        """
        letters = detector.architecture.letters
        if len(frequencies) < 2:
            raise InputError(f"frequencies must have at least 2 words, got {len(frequencies)}.")
        for word, frequency in frequencies.items():
            word_letters = set(filter(str.isalpha, word.upper()))
            if not (word_letters and word_letters.issubset(letters)):
                raise InputError(
                    f"The word {word!r} cannot be spelled with the letter detector's alphabet, "
                    f"{letters.lower()}. Add its letters to the detector's `alphabet`."
                )
            if not 0 < frequency <= 1:
                raise InputError(f"The frequency of {word!r} must be in (0, 1], got {frequency}.")
        spellings = encode_texts(list(frequencies), letters)
        state = encode_lexicon(spellings, torch.tensor(list(frequencies.values())))
        sizes = len(spellings), spellings.shape[1], len(state["features"])
        reader = cls(LexicalArchitecture(detector.architecture, *sizes, FITTED_PARAMETERS))
        reader.detector.load_state_dict(detector.state_dict())
        reader.lexicon.load_state_dict(state)
        return reader.eval()

    def forward(
        self,
        images: Tensor,
        add_noise: AddNoise | None = None,
        observe: ActivationCallback | None = None,
    ) -> LexicalState:
        return self.activate_words(self.detect_letters(images, observe), observe)

    def detect_letters(
        self, images: Tensor, observe: ActivationCallback | None = None
    ) -> LetterEvidence:
        """Return the letters in `images`, of shape (batch_size, height, width) in 0..255."""
        slot_count = self.architecture.max_length + _EXTRA_SLOT_COUNT
        evidence = segment_letters(self.detector(images, observe=observe), slot_count)
        if observe:
            observe("letters", evidence.probabilities.flatten(1))
        return evidence

    def activate_words(
        self, evidence: LetterEvidence, observe: ActivationCallback | None = None
    ) -> LexicalState:
        """Match `evidence` against the whole lexicon, and identify the word."""
        parameters = self.architecture.parameters
        log_prior = parameters.frequency_exponent * self.lexicon.log_frequencies
        neighbourhood, cohort = (
            self.lexicon.compute_mismatch(evidence, match).clamp_(max=_MAX_MISMATCH).neg_()
            for match in (parameters.neighbourhood, parameters.cohort)
        )
        word_indices, is_word = self._identify_words(evidence, neighbourhood, log_prior)
        neighbourhood, cohort = neighbourhood.exp_(), cohort.add_(log_prior).exp_()
        if observe:
            observe("words", cohort.clone())
        accepted = is_word.nonzero()[:, 0], word_indices[is_word]
        neighbourhood[accepted] = cohort[accepted] = 0
        sums = ((x.sum(1) / _RESTING_ACTIVITY).log1p() for x in (neighbourhood, cohort))
        state = LexicalState(word_indices, is_word, *sums)
        if observe:
            observe("lexical activity", state.neighbourhood_activity[:, None])
        return state

    def compute_decisions(
        self, images: Tensor, add_noise: AddNoise | None = None, primes: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the time of the "word" or "nonword" response in ms, and the best word's index."""
        parameters = self.architecture.parameters
        evidence = self.detect_letters(images)
        state = self.activate_words(evidence)
        lengths, indices = evidence.letter_counts, state.word_indices
        log_frequencies = self.lexicon.log_frequencies[indices]
        word_times = parameters.word_time.compute_times(
            lengths, state.cohort_activity, log_frequencies
        )
        if primes is not None:
            word_times -= parameters.identity_priming * self._compute_overlap(primes, indices)
        nonword_times = parameters.nonword_time.compute_times(
            lengths, state.neighbourhood_activity, log_frequencies
        )
        return word_times.where(state.is_word, nonword_times), indices

    def _identify_words(
        self, evidence: LetterEvidence, log_activity: Tensor, log_prior: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Verify the most active words letter by letter. Return the best, and whether it passed."""
        candidates = log_activity.topk(min(_CANDIDATE_COUNT, len(log_prior))).indices
        spellings = self.lexicon.get_spellings(candidates)
        # Letter 0 is the padding of a spelling, which has a likelihood of 1.
        support = F.pad(evidence.relative_probabilities, (1, 0), value=1)
        likelihoods = support.gather(2, spellings.mT).prod(1)
        is_accepted = likelihoods >= _MIN_RELATIVE_LIKELIHOOD
        is_accepted &= spellings.count_nonzero(2) == evidence.letter_counts[:, None]
        is_word = is_accepted.any(1)
        scores = torch.where(
            is_word[:, None], (likelihoods * is_accepted).log(), log_activity.gather(1, candidates)
        )
        best = (scores + log_prior[candidates]).argmax(1, keepdim=True)
        return candidates.gather(1, best)[:, 0], is_word

    def _compute_overlap(self, primes: Tensor, word_indices: Tensor) -> Tensor:
        """Return each prime's match with its word: 1 if identical, 0 without a common letter."""
        match, evidence = self.architecture.parameters.prime, self.detect_letters(primes)
        mismatch = self.lexicon.compute_mismatch(evidence, match).gather(1, word_indices[:, None])
        slots = torch.arange(evidence.probabilities.shape[1], device=primes.device)
        lengths = evidence.letter_counts, self.lexicon.get_spellings(word_indices).count_nonzero(1)
        letter_counts = (slots < torch.stack(lengths)[..., None]).sum(0)
        max_mismatch = letter_counts.float() @ match.compute_weights(slots)
        overlap: Tensor = 1 - mismatch[:, 0] / max_mismatch
        return overlap
