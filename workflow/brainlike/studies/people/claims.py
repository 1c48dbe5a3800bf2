"""The claims about one model of the leaderboard, and the sentences that describe the ranking."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil

from brainlike.core.verdicts import (
    ClaimResult,
    Finding,
    NotTestable,
    build_claim_result,
    combine_all,
    is_above_threshold,
)
from brainlike.scoring.score import Score
from brainlike.studies.people.leaderboard import BASELINES, LEAD, MEAN, Leaderboard, format_score

_PAPER_READER = "final"


def evaluate_claims(
    leaderboard: Leaderboard, model: str, min_accuracy: float
) -> Iterator[ClaimResult]:
    """Test whether `model` beats the baselines and the paper's reader, and each threshold."""
    datasets, ranked = leaderboard.datasets, leaderboard.ranked_datasets

    def evaluate_claim(name: str, text: str, check: Callable[[], Finding]) -> ClaimResult:
        def check_with_accuracy() -> Finding:
            result = check()
            accuracy = leaderboard.get_accuracy(model, ranked if name == MEAN else [name])
            if accuracy is None and name != MEAN:  # a stored reader has none on pseudowords
                related = [n for n in datasets if datasets[n].language == datasets[name].language]
                accuracy = leaderboard.get_accuracy(model, related)
            if accuracy is not None and accuracy < min_accuracy:
                raise NotTestable(f"It reads only {accuracy:.0%}. {result.evidence}")
            return result

        title = "Ranked data sets" if name == MEAN else datasets[name].title
        return build_claim_result("people", f"{title}: {text}", name, check_with_accuracy)

    if ranked:
        check = partial(_check_threshold, leaderboard.get_score(MEAN, model), LEAD, 0)
        yield evaluate_claim(MEAN, f"{model} has a mean lead over the best baselines.", check)
    if ranked and model != _PAPER_READER and _PAPER_READER in leaderboard.models:
        check = partial(_check_differences, leaderboard, MEAN, model, [_PAPER_READER])
        yield evaluate_claim(MEAN, f"{model} beats the paper's reader.", check)
    for name, dataset in datasets.items():
        if dataset.ranked:
            check = partial(_check_differences, leaderboard, name, model, BASELINES)
            yield evaluate_claim(name, f"{model} beats every baseline.", check)
        for metric, threshold in dataset.thresholds.items():
            # The threshold of a count lies between two integers.
            level = ceil(threshold) if threshold > 1 else threshold
            text = f"{model} reaches {level:g} in {dataset.metrics[metric]}."
            score = leaderboard.get_score(name, model, metric)
            yield evaluate_claim(name, text, partial(_check_threshold, score, metric, threshold))


def _check_differences(
    leaderboard: Leaderboard, dataset: str, model: str, references: Sequence[str]
) -> Finding:
    differences = {
        reference: difference
        for reference in references
        if (difference := leaderboard.compute_difference(dataset, model, reference))
    }
    if not differences:
        raise NotTestable("There are no two scores to compare.")
    evidence = "; ".join(f"{name} {format_score(score)}" for name, score in differences.items())
    outcomes = (is_above_threshold(*score.interval, 0) for score in differences.values())
    return Finding(combine_all(*outcomes), f"Its score minus that of {evidence}.")


def _check_threshold(score: Score | None, metric: str, threshold: float) -> Finding:
    if score is None:
        raise NotTestable("It has no such score.")
    return Finding(
        is_above_threshold(*score.interval, threshold), f"It has {format_score(score, metric)}."
    )


def describe_ranking(leaderboard: Leaderboard) -> list[str]:
    """Say where the best model ranks, and how it compares with the baselines and the next model."""
    ranks = leaderboard.ranks
    if not (models := [m for m in leaderboard.models if m in ranks and m not in BASELINES]):
        return []
    best, mean = models[0], leaderboard.results[MEAN, models[0]].scores[LEAD]
    sentences = [
        f"{best} ranks {ranks[best]} of {len(ranks)}, baselines included. On average it is "
        f"{_describe_sign(mean)} each data set's best baseline: its mean lead is "
        f"{format_score(mean)}."
    ]
    for other in models[1:2]:
        if difference := leaderboard.compute_difference(MEAN, best, other):
            sentences.append(
                f"It is {_describe_sign(difference)} the next model, {other}: the difference is "
                f"{format_score(difference)}."
            )
    return [" ".join(sentences)]


def _describe_sign(difference: Score) -> str:
    low, high = difference.interval
    return "above" if low > 0 else "below" if high < 0 else "not distinguishable from"
