"""Evaluate the paper's claims and three controls."""

from typing import NamedTuple

from brainlike.core.verdicts import (
    ClaimResult,
    Finding,
    NotTestable,
    Outcome,
    build_claim_result,
    combine_all,
    mark_failure_inconclusive,
)
from brainlike.studies.story.representations import (
    EMBEDDINGS,
    HIDDEN,
    MEMORY,
    NETWORK_BY_METHOD,
    UNTRAINED,
    WORD_RATE,
)
from brainlike.studies.story.results import GroupScore, GroupScores

MIN_PARTICIPANTS = 3
MIN_EFFECT_SIZE = 0.02  # a score or difference whose upper bound is below this is negligible


class StoryClaim(NamedTuple):
    text: str
    reference: str | None
    """The representation that the LSTM's memory is compared with."""
    memory_is_better: bool = True
    """Whether the claim is that memory scores higher than the reference, or that it does not."""
    shortest_window: bool = False


CLAIMS = (
    StoryClaim("The LSTM's memory predicts the scans", None),
    StoryClaim("Memory predicts them better than the hidden state", HIDDEN),
    StoryClaim("Memory predicts them better than a plain RNN", "RNN"),
    StoryClaim("The input gate helps", "no input gate"),
    StoryClaim("The output gate helps", "no output gate"),
    StoryClaim("The forget gate does not help", "no forget gate", memory_is_better=False),
    StoryClaim("A short window of words hurts", MEMORY, shortest_window=True),
    StoryClaim("Control: memory beats that of an untrained LSTM", UNTRAINED),
    StoryClaim("Control: memory beats mean embeddings", EMBEDDINGS),
    StoryClaim("Control: memory beats word rate", WORD_RATE),
)


def evaluate_claims(
    results: GroupScores, window: int, metric: str, alpha: float, data: str, failed_networks: set
) -> list[ClaimResult]:
    """Return a verdict for each of `CLAIMS`.

    Parameters
    ----------
    results : dict
        The group score of each (method, window).
    window : int
        The window of the main comparison, in words.
    metric : {"r", "cosine"}
    alpha : float
        Significance level of the test against time shifts.
    data : {"alice", "simulated", "user"}
    failed_networks : set of str
        Networks whose perplexity is not below the unigram baseline.
    """
    memory = results[MEMORY, window]
    min_window = min(size for method, size in results if method == MEMORY)
    above_null = classify_effect(memory, alpha, max(0, memory.null.mean()))
    proxy_reason = "The Alice recordings stand in for the paper's" if data == "alice" else None

    def evaluate_claim(claim: StoryClaim) -> Finding:
        evidence = f"Memory: {metric} = {_format_score(memory)}."
        outcome, skip_reason = above_null, None
        criterion = f"p < {alpha:g} against time shifts, and an interval above their mean and 0"
        if claim.reference:
            reference_window = min_window if claim.shortest_window else window
            name = f"a window of {reference_window}" if claim.shortest_window else claim.reference
            difference = memory - results[claim.reference, reference_window]
            is_positive = difference.scores.mean() > 0
            evidence += f" Minus {name}: {_format_score(difference)}; "
            evidence += f"ahead in {is_positive.sum()} of {len(is_positive)} seeds."
            actual, expected = classify_effect(difference, alpha), claim.memory_is_better
            outcome = combine_all(above_null, None if actual is None else actual == expected)
            criterion = (
                f"memory predicts the scans, and has {'a' if expected else 'no'} lead with an "
                f"interval above 0 and p < {alpha:g} against the leads under time shifts"
            )
            if not (claim.memory_is_better or above_null):
                skip_reason = "Memory does not clearly predict the scans, so no gate can help"
            if claim.shortest_window and reference_window == window:
                skip_reason = "No window is shorter than the main one"
        if failed := failed_networks & {"LSTM", NETWORK_BY_METHOD.get(claim.reference or "")}:
            skip_reason = (
                f"No better at predicting words than their frequencies: {', '.join(sorted(failed))}"
            )
        if len(memory.scores) < MIN_PARTICIPANTS:
            skip_reason = f"It needs at least {MIN_PARTICIPANTS} participants"
        if 1 / (1 + len(memory.null)) >= alpha:
            skip_reason = f"{len(memory.null)} time shifts cannot give p < {alpha:g}"
        if data == "simulated":
            skip_reason = "The story and the scans are simulated"
        if skip_reason:
            raise NotTestable(f"{skip_reason}. {evidence}")
        criterion += f". An effect is absent if it lies below {MIN_EFFECT_SIZE}"
        return mark_failure_inconclusive(
            Finding(outcome, f"{evidence} Criterion: {criterion}"), proxy_reason
        )

    return [
        build_claim_result("story_scores", claim.text, data, evaluate_claim, claim)
        for claim in CLAIMS
    ]


def classify_effect(result: GroupScore, alpha: float, threshold: float = 0) -> Outcome:
    """Return True for a significant effect, False for a negligible one, and otherwise None.

    A significant effect has p < `alpha`, and its interval and all seed means exceed `threshold`.
    """
    _, low, high = result.interval
    seed_means = result.scores.mean()
    if result.p < alpha and low > threshold and (seed_means > threshold).all():
        return True
    upper_bound = max(high, seed_means.max()) - result.null.quantile(0.025)
    return False if upper_bound < MIN_EFFECT_SIZE else None


def _format_score(result: GroupScore) -> str:
    mean, low, high = result.interval
    interval = f" (95% interval {low:+.3f} to {high:+.3f})" if len(result.scores) > 1 else ""
    return f"{mean:+.3f}{interval}, time-shifted {result.null.mean():+.3f}, p = {result.p:.2f}"
