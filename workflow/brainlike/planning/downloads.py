"""Rule inputs for manifest entries, and offline validation of the authors' release settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from brainlike.core.downloads.settings import ManifestEntry
from brainlike.core.downloads.verification import hash_user_changes
from brainlike.planning.config import Config, load_defaults
from brainlike.planning.stamps import hash_contents
from brainlike.release.settings import (
    DATASET,
    DIPOLE_GROUPS,
    FILES,
    LANGUAGE,
    MAX_WORDS_PER_CONDITION,
)


def get_download_path(config: Config, dataset: str, name: str) -> str:
    """Return the rule input that provides a file or directory of the manifest."""
    return f"{config.results}/downloads/{dataset}/{name.rstrip('/')}"


def build_entry_pattern(config: Config, *, directories: bool) -> str:
    names = [
        re.escape(f"{dataset}/{name.rstrip('/')}")
        for dataset, manifest in config.datasets.items()
        for name in manifest.files
        if name.endswith("/") == directories
    ]
    return "|".join(names)


def describe_entry(config: Config, entry: str) -> ManifestEntry:
    """Look up `entry`, given as `dataset/name`, in the manifest."""
    dataset, _, name = entry.partition("/")
    manifest, path = config.datasets[dataset], config.data_dir / entry
    name = name if name in manifest.files else f"{name}/"
    file, metadata = manifest.files[name], replace(manifest, files={})
    state = hash_user_changes(path) and hash_contents([path])
    return ManifestEntry(name=name, path=path, file=file, dataset=metadata, state=state)


def get_release_inputs(config: Config, *keys: str) -> dict[str, str]:
    """Return the rule inputs for `keys` of `FILES`."""
    return {key: get_download_path(config, DATASET, FILES[key]) for key in keys}


def get_release_path(config: Config, key: str) -> Path:
    return config.data_dir / DATASET / FILES[key]


def get_imported_table_path(config: Config, name: str) -> str:
    return f"{config.results}/release/{name}.tsv"


def count_experiment_words(config: Config, word_conditions: list[str]) -> int:
    """Count the distinct words, or return an upper bound if the stimuli are not downloaded yet."""
    if not get_release_path(config, "stimuli").is_file():
        return MAX_WORDS_PER_CONDITION * len(word_conditions)
    from brainlike.release.stimuli import read_stimulus_list  # pandas is slow to import

    stimuli = read_stimulus_list(get_release_path(config, "stimuli"), word_conditions)
    return stimuli.loc[stimuli["condition"].isin(word_conditions), "text"].nunique()


def check_release(config: Config) -> list[str]:
    release = config.release
    conflicts = [
        ("recordings", release.recordings, "stimuli.table", config.stimuli.table),
        ("recordings", release.recordings, "recordings.table", config.recordings.table),
        ("recordings", release.recordings, "recordings.epochs", config.recordings.epochs),
        ("recordings", release.recordings, "recordings.betas", config.recordings.betas),
        ("lexicon", release.lexicon, "lexicon.table", config.lexicon.table),
        ("fonts", release.fonts, "lexicon.fonts", config.lexicon.fonts),
    ]
    errors = [
        f"release.{part}: takes the place of {key}. Keep only one of them."
        for part, is_enabled, key, user_value in conflicts
        if is_enabled and user_value
    ]
    if (release.recordings or release.lexicon) and config.language != LANGUAGE:
        errors.append(f"language: the release's words are Finnish. Use {LANGUAGE}.")
    if release.recordings:
        errors += _check_release_components(config)
    return errors


def _check_release_components(config: Config) -> Iterator[str]:
    default_components = load_defaults(config.scale)["recordings"]["components"]
    components = {
        name: component for name, component in config.recordings.components.items() if component
    }
    for name, component in components.items():
        key = f"recordings.components.{name}"
        if name not in DIPOLE_GROUPS:
            yield f"{key}: the release has only {', '.join(DIPOLE_GROUPS)}."
        elif (
            component.location_keys
            or component.sign != 1
            or component.window != tuple(default_components[name]["window"])
        ):
            yield (
                f"{key}: the release's amplitudes are already averaged. Remove your window, sign, "
                "channels, label or dipoles."
            )
    if not any(component.primary for component in components.values()):
        yield "recordings.components: none to compare models with. Keep a primary one."
