"""The ranking of 28 masked prime types in the Form Priming Project (Adelman et al. 2014)."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.split import LayerValues, Split, hash_to_quarter, select_signed_layer
from brainlike.core.files import derive_seed, read_json
from brainlike.scoring.score import Score


class FormPriming(DataSet):
    title = "Form priming"
    language = "en"
    download = "form_priming"
    primed = True
    metrics: Mapping[str, str] = {
        "tau_other_kinds": "tau, untouched kinds",
        "tau": "tau, all kinds",
    }
    thresholds: Mapping[str, float] = {"tau": 0.8}
    method = (
        "The score is Kendall's tau between the human ranking of the prime types and the mean "
        "cosine of prime and target in a layer, or the decision time that the prime saves. There "
        "is one human ranking for all targets, so the design half has half of the targets and "
        "every second prime type. The primary metric uses only the other types. tau uses all 28, "
        "as published values do, and is therefore biased upwards by the layer selection. "
        "Intervals come from resampling targets and prime types."
    )

    def read(self, files: list[Path], context: Context) -> Material:
        primes, targets, ranking, aliases = files
        type_by_alias = {alias: name for name, alias in read_json(aliases).items()}
        prime_types = [type_by_alias.get(name, name) for name in read_json(ranking)]
        words = sorted(targets.read_text("utf-8").split(), key=lambda w: derive_seed("target", w))
        primes_by_word = {row["ID"]: row for row in read_json(primes)}
        rows = [
            (word.upper(), primes_by_word[word][name], name, rank, hash_to_quarter(word))
            for word in sorted(words[: context.max_items])
            for rank, name in enumerate(prime_types)
        ]
        items = pd.DataFrame(rows, columns=["text", "other", "condition", "rank", "quarter"])
        return Material(items[(items["quarter"] % 2 == 1) | (items["rank"] % 2 == 0)])

    def score(self, data: Material, responses: LayerValues, split: Split) -> dict[str, Score]:
        items, values = data.items, responses.values
        stride = 4 if split.design_only else 2
        is_validation = split.validation_mask & (items["rank"] % stride == 0)
        validation = values.groupby(items["rank"].where(is_validation)).mean()
        taus = compute_kendall_tau(validation.to_numpy().T, np.ones(validation.T.shape))
        best, sign, layer = select_signed_layer(taus, validation.columns)
        test = items.assign(value=sign * values.iloc[:, best])[split.test_mask]
        wide = test.pivot(index="text", columns="rank", values="value")
        means = split.draw_counts(len(wide), "targets") @ wide.to_numpy()
        type_masks = {"tau_other_kinds": wide.columns % stride > 0, "tau": wide.columns >= 0}
        return {
            metric: Score.from_samples(
                compute_kendall_tau(means[:, mask], split.draw_counts(mask.sum(), "kinds")),
                selected_layer=layer,
            )
            for metric, mask in type_masks.items()
        }


def compute_kendall_tau(strengths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return Kendall's tau-b of each row with a descending ranking, weighted by `counts`.

    Both arrays have shape (n_rows, n_prime_types).
    """
    first, second = np.triu_indices(strengths.shape[1], 1)
    signs = np.sign(strengths[:, first] - strengths[:, second])
    weights = counts[:, first] * counts[:, second]
    scale = np.sqrt(weights.sum(axis=1) * (weights * abs(signs)).sum(axis=1))
    return (weights * signs).sum(axis=1) / np.where(scale > 0, scale, np.nan)
