"""Group-level scores with confidence intervals and time-shift null distributions."""

from dataclasses import dataclass

import pandas as pd

from brainlike.stats.intervals import compute_t_interval


@dataclass(frozen=True)
class GroupScore:
    """A score, or the paired difference between two scores."""

    scores: pd.DataFrame
    """Shape (n_participants, n_seeds)."""
    null: pd.Series
    """The group mean at each time shift."""

    def __sub__(self, other: GroupScore) -> GroupScore:
        # Word rate's single column is broadcast over the seeds.
        return GroupScore(self.scores - other.scores.to_numpy(), self.null - other.null)

    @property
    def interval(self) -> tuple[float, float, float]:
        return compute_t_interval(self.scores.mean(axis=1).to_numpy())

    @property
    def p(self) -> float:
        """One-sided p-value: the fraction of shifts, zero included, that score at least as high."""
        return float(1 + (self.null >= self.interval[0]).sum()) / (1 + len(self.null))


GroupScores = dict[tuple[str, int], GroupScore]


def collect_group_scores(scores: pd.DataFrame, nulls: pd.DataFrame, metric: str) -> GroupScores:
    """Return the group score of each (method, window)."""
    null_groups = nulls.set_index("shift").groupby(["method", "window"])[metric]
    results = {}
    for key, rows in scores.groupby(["method", "window"], sort=False):
        by_seed = rows.pivot(index="participant", columns="seed", values=metric)
        results[key] = GroupScore(by_seed, null_groups.get_group(key))
    return results


def build_group_table(results: GroupScores, metric: str) -> pd.DataFrame:
    rows = [
        (*key, metric, *s.interval, s.null.mean(), *s.null.quantile([0.05, 0.95]), s.p)
        for key, s in results.items()
    ]
    value_columns = ["value", "low", "high", "null", "null_low", "null_high", "p"]
    return pd.DataFrame(rows, columns=["method", "window", "metric", *value_columns])


def build_region_table(regions: pd.DataFrame) -> pd.DataFrame:
    """Return each region's mean r and interval, over the participants who have that region."""
    groups = regions.groupby(["method", "region"], sort=False)["r"]
    rows = [(*key, len(r), *compute_t_interval(r.to_numpy())) for key, r in groups]
    return pd.DataFrame(rows, columns=["method", "region", "participants", "value", "low", "high"])
