"""The notices and the methods text of the report."""

from typing import Any

import pandas as pd

from brainlike.studies.story.settings import ScanEncodingConfig, StoryConfig

SIMULATION_WARNING = "Simulated story and scans: their effects were specified, not measured."


def list_notices(
    mapping: ScanEncodingConfig, exclusions: pd.DataFrame, failed_networks: set, counts: dict
) -> list[str]:
    messages = []
    if warning := describe_score_inflation(mapping):
        messages.append(warning)
    if failed_networks:
        names = ", ".join(sorted(failed_networks))
        messages.append(f"Failed to learn in at least one seed, so supports no claim: {names}.")
    if counts["late_words"]:
        messages.append(f"Words that come after the last scan: {counts['late_words']:,}.")
    if len(excluded := exclusions[exclusions["left_out"] == "everything"]):
        reasons = excluded.groupby("participant")["reason"].agg(" and ".join)
        names = ", ".join(f"{participant} ({reason})" for participant, reason in reasons.items())
        messages.append(f"Participants excluded: {names}.")
    if len(rows := exclusions[exclusions["left_out"] != "everything"]):
        messages.append(
            f"Excluded as constant or incomplete: {rows['targets'].sum():,} voxels or regions, of "
            f"{_format_count(rows['participant'].nunique(), 'participant')}. See `exclusions.tsv`."
        )
    return messages


def describe_score_inflation(mapping: ScanEncodingConfig) -> str:
    """Return a warning that lists the settings that inflate scores, or "" if there are none."""
    choices = {
        "shuffled folds": mapping.shuffle,
        "no high-pass": not mapping.high_pass,
        "no centring": not mapping.centre,
    }
    enabled = ", ".join(name for name, is_enabled in choices.items() if is_enabled)
    warning = f"Scores are inflated by: {enabled}. Read them against their time-shifted nulls."
    return warning if enabled else ""


def describe_methods(
    settings: StoryConfig, text: dict[str, Any], counts: dict[str, int]
) -> list[str]:
    mapping, recipe = settings.mapping, settings.network
    alignment = "centred, and convolved with SPM's haemodynamic response at each word's offset"
    if mapping.delay is not None:
        alignment = f"taken at the last word that ended {mapping.delay:g} s before each scan"
    folds = f"contiguous folds, {mapping.gap:g} s from the training scans and filtered separately"
    regression = f"ridge regression (penalty {mapping.penalty:g} for each training scan)"
    high_pass = f"a {mapping.high_pass:g} s" if mapping.high_pass else "no"
    return [
        f"An LSTM, the same with each gate in turn fixed at 1, and a tanh RNN, all of "
        f"{recipe.size} units, were trained on next-word prediction in {text['book_words']:,} "
        f"words, with {_format_count(settings.seeds, 'seed')}. {text['removed']:,} words of the "
        f"book were removed as part of the story. The story has {text['story_words']:,} words, of "
        f"which {text['unknown']:.0%} are outside the vocabulary of {text['vocabulary']:,}.",
        f"For each word, a network read the last {settings.window} words from a zero state. "
        f"Its states were {alignment}.",
        f"{counts['scored']:,} of the {counts['scans']:,} scans of "
        f"{_format_count(counts['participants'], 'participant')} were "
        f"predicted by {regression if mapping.penalty else 'least squares'} in {mapping.folds} "
        f"{'shuffled folds' if mapping.shuffle else folds}, with {high_pass} high-pass and "
        f"{'with' if mapping.centre else 'without'} centring. r is over time, for each region "
        "or voxel; the cosine is across them, for each scan. Both are averaged.",
        f"The null repeats the analysis with the scans rotated by {counts['shifts']} time shifts, "
        "the same for all participants. Intervals are 95% t intervals over participants, of "
        "the mean over training seeds. p is one-sided and not corrected for the number of claims.",
    ]


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
