"""Claims about the effect of a setting on the fit, relative to seed variance: Figure 5."""

import numpy as np
import pandas as pd

from brainlike.core.verdicts import Finding, NotTestable, Outcome, is_above_threshold
from brainlike.fits.profiles import N400M, PROFILES
from brainlike.fits.results import ModelResults
from brainlike.stats.seeds import (
    MIN_SEED_COUNT,
    compute_contrast_interval,
    compute_variance_ratio_p_value,
)
from brainlike.studies.reading.claims.study import Claim, StudyResults

MIN_EFFECT = 0.02  # ranges of r over a sweep
MAX_MODEST_EFFECT = 0.2
_EFFECT_CRITERION = (
    f"some component's best-layer r ranges over more than {MIN_EFFECT}, and varies "
    "significantly more than between the seeds of `final` (F test, corrected for three components)"
)


def get_component_correlations(best: pd.DataFrame) -> pd.Series:
    if not set(PROFILES) <= set(best.index):
        raise NotTestable("The claim is about the paper's three components; these are others")
    return best["r"]


def _get_best_correlations(study: StudyResults, models: list[ModelResults]) -> np.ndarray:
    """Return the best layer's r, of shape (n_models, n_components)."""
    simulated = study.data == "simulated"
    tables = [m.best_on_published if simulated else m.best_on_recordings for m in models]
    return np.array(
        [[r[name] for name in PROFILES] for r in map(get_component_correlations, tables)]
    )


def has_larger_variance(
    correlations: np.ndarray, reference: np.ndarray, alpha: float
) -> np.ndarray:
    """Test per component whether `correlations` vary more than `reference`, and by `MIN_EFFECT`."""
    fisher_z = (np.arctanh(r * (1 - 1e-9)) for r in (correlations, reference))
    significant = compute_variance_ratio_p_value(*fisher_z) < alpha / correlations.shape[1]
    return significant & (np.ptp(correlations, axis=0) > MIN_EFFECT)


def _test_sweep_effect(study: StudyResults, sweep: str) -> tuple[np.ndarray, Outcome, str]:
    """Return the sweep's correlations, whether the setting has an effect, and the evidence."""
    models, count = study.get_sweep_models(sweep)
    correlations, seeds = (
        _get_best_correlations(study, models),
        _get_best_correlations(study, study.get_seeds("final")),
    )
    ranges = np.ptp(correlations, axis=0)
    widest = int(ranges.argmax())
    evidence = f"{count}; r ranges over {ranges[widest]:.3f} ({PROFILES[widest]})"
    if len(seeds) < MIN_SEED_COUNT:
        return (
            correlations,
            None,
            f"{evidence}, but chance is unknown without {MIN_SEED_COUNT} seeds",
        )
    evidence += f", and over {np.ptp(seeds[:, widest]):.3f} between {len(seeds)} seeds"
    if has_larger_variance(correlations, seeds, study.alpha).any():
        return correlations, True, evidence
    return correlations, False if ranges.max() <= MIN_EFFECT else None, evidence


def _check_width_effect(study: StudyResults) -> Finding:
    return Finding(*_test_sweep_effect(study, "hidden_width")[1:])


def _check_vocabulary_effect(study: StudyResults) -> Finding:
    correlations, has_effect, evidence = _test_sweep_effect(study, "vocabulary")
    return Finding(has_effect and np.ptp(correlations, axis=0).max() <= MAX_MODEST_EFFECT, evidence)


def _check_noise_effect(study: StudyResults) -> Finding:
    noise, width = (
        _test_sweep_effect(study, "unit_noise"),
        _test_sweep_effect(study, "hidden_width"),
    )
    evidence = f"{noise[2]}. {width[2]}"
    for outcome, (more, has_effect, _), (less, _, _) in (
        (True, width, noise),
        (False, noise, width),
    ):
        wider = np.ptp(more, axis=0).max() > np.ptp(less, axis=0).max()
        if has_effect and wider and has_larger_variance(more, less, study.alpha).any():
            return Finding(outcome, evidence)
    return Finding(None, evidence)


def _check_balancing_gain(study: StudyResults) -> Finding:
    uniform = study.select_view(0).get_sweep_member(
        "frequency_power", frequency_power=lambda power: power < 0.05
    )
    balanced, unbalanced = (
        _get_best_correlations(study, study.get_seeds(name))[:, PROFILES.index(N400M)]
        for name in ("final", uniform.name)
    )
    gain, low, high = compute_contrast_interval([balanced, unbalanced], [1, -1], study.alpha)
    evidence = (
        f"r with the N400m is {balanced.mean():+.2f} for `final` and {unbalanced.mean():+.2f} for "
        f"`{uniform.name}` ({uniform.reading})"
    )
    if len(balanced) < MIN_SEED_COUNT:
        return Finding(None, f"{evidence}, but chance is unknown without {MIN_SEED_COUNT} seeds")
    evidence += f"; over {len(balanced)} seeds the gain is {gain:+.2f} ({low:+.2f} to {high:+.2f})"
    return Finding(is_above_threshold(low, high, MIN_EFFECT), evidence)


CLAIMS = [
    Claim(
        "figure5",
        "The width of the hidden layers matters somewhat",
        _EFFECT_CRITERION,
        _check_width_effect,
        "fit",
    ),
    Claim(
        "figure5",
        "The amount of unit noise matters less than the width",
        "the width matters, and r varies significantly more with it than with unit noise",
        _check_noise_effect,
        "fit",
    ),
    Claim(
        "figure5",
        "The size of the vocabulary matters modestly",
        f"{_EFFECT_CRITERION}; no range is over {MAX_MODEST_EFFECT}",
        _check_vocabulary_effect,
        "fit",
    ),
    Claim(
        "figure5_s4",
        "Frequency balancing helps a large vocabulary to match the N400m",
        f"the interval of the gain in r over a power under 0.05 lies above {MIN_EFFECT}",
        _check_balancing_gain,
        "fit",
    ),
]
