"""Claims about the response profiles of the models: Figures 3 and 4."""

from collections.abc import Callable

import numpy as np

from brainlike.core.verdicts import Finding, is_above_threshold
from brainlike.fits.profiles import (
    MIN_RANGE,
    N400M,
    TYPE_I,
    TYPE_II,
    compute_letter_margin,
    group_profile_runs,
)
from brainlike.fits.results import ModelResults
from brainlike.stats.seeds import compute_max_sd_bounds
from brainlike.studies.reading.claims.study import (
    Check,
    Claim,
    StudyResults,
    format_values,
    select_layers,
)

LETTER_CONDITIONS = ["consonants", "word", "pseudoword"]
MAX_SEED_SD = 0.25  # of a condition mean between seeds, in z

ModelSelector = Callable[[StudyResults], ModelResults]


def _select_by_name(name: str) -> ModelSelector:
    return lambda study: study.get_model(name)


def _select_from_sweep(sweep: str, **values: object) -> ModelSelector:
    return lambda study: study.get_sweep_member(sweep, **values)


def _invert_check(effect: Check) -> Check:
    def check(study: StudyResults) -> Finding:
        is_present, evidence = effect(study)
        return Finding(not is_present, evidence)

    return check


def _describe_profiles(model: ModelResults) -> str:
    """For example: "`final` (reads 98.0%): conv1–conv4 type I, conv5 none, ..."."""
    spans = (
        f"{layers} {profile or 'none'}" for layers, profile in group_profile_runs(model.profiles)
    )
    return f"`{model.name}` ({model.reading}): {', '.join(spans)}"


def _get_profile_set(model: ModelResults) -> set[str]:
    return set(filter(None, model.profiles.values()))


def _check_layers(name: str, prefix: str, profile: str, layer_count: int | None = None) -> Check:
    def check(study: StudyResults) -> Finding:
        model = study.get_model(name)
        layers = select_layers(model.profiles, prefix)[:layer_count]
        evidence = _describe_profiles(model)
        if profile != TYPE_I:
            evidence += f". Means in {layers[-1]}: {format_values(model.means.loc[layers[-1]])}"
        return Finding(all(model.profiles[layer] == profile for layer in layers), evidence)

    return check


def _check_any_layer(select_model: ModelSelector, *profiles: str) -> Check:
    """Build a check that some layer has one of `profiles`."""

    def check(study: StudyResults) -> Finding:
        model = select_model(study)
        return Finding(not _get_profile_set(model).isdisjoint(profiles), _describe_profiles(model))

    return check


def _check_noise_suppression(select_model: ModelSelector) -> Check:
    def check(study: StudyResults) -> Finding:
        model = select_model(study)
        hidden = model.means.loc[select_layers(model.profiles, "fc")]
        gap = hidden["noisy word"] - hidden[LETTER_CONDITIONS].to_numpy().min(axis=1)
        mean_range = np.ptp(hidden.to_numpy(), axis=1)
        return Finding(
            ((mean_range >= MIN_RANGE) & (gap.to_numpy() < -mean_range / 5)).any(),
            f"`{model.name}` ({model.reading}), noisy words minus the lowest letter condition, "
            f"in z: {format_values(gap)}",
        )

    return check


def _check_type_two_without_n400m(study: StudyResults) -> Finding:
    model = study.get_model("small")
    return Finding(
        TYPE_II in _get_profile_set(model) and N400M not in _get_profile_set(model),
        _describe_profiles(model),
    )


def _check_consonants_below_words(select_model: ModelSelector) -> Check:
    def check(study: StudyResults) -> Finding:
        model = select_model(study)
        output = model.means.loc["output"]
        below = output["word"] - output["consonants"] > compute_letter_margin(output)
        evidence = f"{_describe_profiles(model)}. Output means: {format_values(output)}"
        return Finding(below or N400M in _get_profile_set(model), evidence)

    return check


def _select_by_noise_and_norm(noise: bool, norm: bool) -> ModelSelector:
    return _select_from_sweep(
        "noise_and_norm", batch_norm=norm, unit_noise=lambda sd: (sd > 0) == noise
    )


def _check_type_two_needs_both(study: StudyResults) -> Finding:
    ablations = [(False, False), (False, True), (True, False)]
    models = [_select_by_noise_and_norm(noise, norm)(study) for noise, norm in ablations]
    outcome = not any(TYPE_II in _get_profile_set(model) for model in models)
    return Finding(outcome, ". ".join(map(_describe_profiles, models)))


def _check_type_one_without_words(study: StudyResults) -> Finding:
    models = [
        study.get_sweep_member("pretraining", reads=False, pretrained=p) for p in (False, True)
    ]
    outcome = all(set(model.profiles.values()) == {TYPE_I} for model in models)
    return Finding(outcome, ". ".join(map(_describe_profiles, models)))


def _check_pretraining_not_needed(study: StudyResults) -> Finding:
    words, both = (
        study.get_sweep_member("pretraining", reads=True, pretrained=p) for p in (False, True)
    )
    return Finding(_get_profile_set(words) >= _get_profile_set(both), _describe_profiles(words))


def _check_seed_agreement(study: StudyResults) -> Finding:
    models, count = study.get_sweep_models("shuffle")
    first = models[0].means
    means = np.array([model.means.reindex_like(first) for model in models])
    seed_sd = np.nan_to_num(means.std(axis=0, ddof=1))
    row, column = np.unravel_index(seed_sd.argmax(), seed_sd.shape)
    low, high = compute_max_sd_bounds(means, study.alpha)
    exceeds_limit = is_above_threshold(low, high, MAX_SEED_SD)
    return Finding(
        None if exceeds_limit is None else not exceeds_limit,
        f"{count}. The SD of a condition mean is {np.median(seed_sd):.2f} z at the median and "
        f"{seed_sd.max():.2f} ({low:.2f} to {high:.2f}) at most, for {first.columns[column]} in "
        f"{first.index[row]}",
    )


def _check_n400m_in_third_layer(study: StudyResults) -> Finding:
    def compute_margin(model: ModelResults, layer: str) -> float:
        means = model.means.loc[layer].to_dict()
        return float(min(means.pop("word"), means.pop("pseudoword")) - max(means.values()))

    deeper, final = (
        study.get_sweep_member("hidden_layers", hidden_layers=3),
        study.get_model("final"),
    )
    third, output = compute_margin(deeper, "fc3"), compute_margin(final, "output")
    return Finding(
        _get_profile_set(deeper) >= _get_profile_set(final) - {N400M} and 0 < third < output,
        f"{_describe_profiles(deeper)}. The margins are {third:+.2f} z there and "
        f"{output:+.2f} in `final`",
    )


def _build_stage_claims(name: str, subject: str, convolutions: int | None) -> list[Claim]:
    early, first = ("early ", "each of the first two") if convolutions else ("", "every one")
    stages = [
        (f"the {early}convolution layers are", f"{first} of them", "conv", TYPE_I, convolutions),
        ("the hidden layers are", "every one of them", "fc", TYPE_II, None),
        ("the output layer is", "it", "output", N400M, None),
    ]
    return [
        Claim(
            "figure3",
            f"{subject}, {layers} {profile}",
            f"{scope} passes the {profile} rule",
            _check_layers(name, prefix, profile, count),
            calibrated=name == "final",
        )
        for layers, scope, prefix, profile, count in stages
    ]


_NOT_SUPPRESSED = (
    "in no hidden layer are noisy words below all three letter conditions by more than a fifth "
    f"of a range of at least {MIN_RANGE} z, as they are in the baseline"
)

CLAIMS = [
    Claim(
        "figure3",
        "Trained on pictures only, every layer is type I",
        "every layer passes the type I rule",
        _check_layers("illiterate", "", TYPE_I),
    ),
    Claim(
        "figure3",
        "With a small vocabulary and no unit noise, noisy words stay too high in late layers",
        _NOT_SUPPRESSED,
        _invert_check(_check_noise_suppression(_select_by_name("small_no_noise"))),
        baseline=_check_noise_suppression(_select_by_name("small")),
    ),
    Claim(
        "figure3",
        "With a small vocabulary and unit noise, type II appears but no N400m",
        "some layer passes the type II rule and none the N400m rule",
        _check_type_two_without_n400m,
    ),
    *_build_stage_claims("medium", "With a medium vocabulary", 2),
    Claim(
        "figure3",
        "With a large vocabulary, consonants are nearly as high as words and there is no N400m",
        "at the output, words exceed consonants by at most a third of the range without noisy "
        "words, and no layer passes the N400m rule, unlike with the medium vocabulary",
        _invert_check(_check_consonants_below_words(_select_by_name("large"))),
        baseline=_check_consonants_below_words(_select_by_name("medium")),
    ),
    *_build_stage_claims("final", "In the final model", None),
    Claim(
        "figure3_s1",
        "Type II needs both unit noise and batch norm",
        "of the four models, only the one with both has a type II layer",
        _check_type_two_needs_both,
        baseline=_check_any_layer(_select_by_noise_and_norm(True, True), TYPE_II),
    ),
    Claim(
        "figure3_s2",
        "Without training on words, a network is type I throughout",
        "every layer of the random and of the pictures-only network passes the type I rule",
        _check_type_one_without_words,
    ),
    Claim(
        "figure3_s2",
        "Pretraining is not needed",
        "the words-only model shows every profile that the pretrained one shows, which has more "
        "than type I",
        _check_pretraining_not_needed,
        baseline=_check_any_layer(
            _select_from_sweep("pretraining", reads=True, pretrained=True), TYPE_II, N400M
        ),
    ),
    Claim(
        "figure3_s3",
        "Trainings with other seeds give the same profiles",
        f"the interval of the largest SD of a condition mean lies below {MAX_SEED_SD} z",
        _check_seed_agreement,
    ),
    Claim(
        "figure4",
        "With four convolution blocks, noisy words are not suppressed",
        _NOT_SUPPRESSED,
        _invert_check(_check_noise_suppression(_select_from_sweep("blocks", blocks=4))),
        baseline=_check_noise_suppression(_select_by_name("final")),
    ),
    Claim(
        "figure4",
        "With two dense layers, noisy words are not suppressed",
        _NOT_SUPPRESSED,
        _invert_check(
            _check_noise_suppression(_select_from_sweep("hidden_layers", hidden_layers=1))
        ),
        baseline=_check_noise_suppression(_select_by_name("final")),
    ),
    Claim(
        "figure4",
        "With six convolution blocks, there is no type II",
        "no layer passes the type II rule, though one of `final` does",
        _invert_check(_check_any_layer(_select_from_sweep("blocks", blocks=6), TYPE_II)),
        baseline=_check_any_layer(_select_by_name("final"), TYPE_II),
    ),
    Claim(
        "figure4",
        "With four dense layers, the model is like the final one but its N400m is less distinct",
        "it has the types I and II that `final` has, and in its third dense layer words and "
        "pseudowords clear the other conditions, by less than at the N400m output of `final`",
        _check_n400m_in_third_layer,
        baseline=_check_layers("final", "output", N400M),
    ),
]
