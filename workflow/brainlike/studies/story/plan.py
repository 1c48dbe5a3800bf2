"""Resolve the input files of `snakemake story`, and validate a user's data."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from brainlike.core.files import PARTICIPANT_PLACEHOLDER
from brainlike.core.schema import deserialize, serialize
from brainlike.planning.downloads import get_download_path
from brainlike.planning.networks import check_language_model
from brainlike.planning.plan import StudyPlan
from brainlike.recordings.participants import (
    find_participants,
    list_simulated_participants,
    resolve_participant_path,
)
from brainlike.studies.story.settings import StoryConfig, StorySource, get_scan_format

_ALICE_REGIONS = ["LATL", "RATL", "LPTL", "LIPL", "LPreM", "LIFG"]
_CUSTOM_DATA_KEYS = ("book", "words", "regions", "repetition_time", "first_scan")


class StoryPlan(StudyPlan):
    name = "story"
    title = "An LSTM against story fMRI"
    source = "After Qian, Qiu and Huang (2016)."
    titles: Mapping[str, str] = {
        "story_scores": "How well each representation predicts the scans",
        "story_maps": "Correlation maps, and a real scan beside its predictions",
    }
    section: StoryConfig

    def get_atlas_files(self, directory: str) -> dict[str, str]:
        stem = f"{self.directory}/{directory}/atlas"
        return {"atlas": f"{stem}.nii.gz", "atlas_labels": f"{stem}.tsv"}

    @property
    def simulated_files(self) -> dict[str, Any]:
        directory = f"{self.directory}/simulated"
        scans = {name: f"{directory}/{name}.nii" for name in list_simulated_participants(4)}
        texts = {"book": f"{directory}/book.txt", "words": f"{directory}/words.tsv"}
        return texts | {"scans": scans} | self.get_atlas_files("simulated")

    @cached_property
    def files(self) -> StorySource:
        story = self.section
        fields = {
            k: v for k, v in serialize(story).items() if k in StorySource.__dataclass_fields__
        }
        fields |= self.get_atlas_files("aal") if story.atlas == "aal" else {}
        if story.scans is not None:
            scans = {
                name: resolve_participant_path(story.scans, name)
                for name in find_participants(story.scans)
            }
            fields |= {"dataset": "user", "data": "user", "scans": scans}
            fields["language"] = self.config.language
            if get_scan_format(story.scans) == "wehbe":
                fields["words"] = next(iter(scans.values()), None)
        elif story.dataset == "simulated":
            fields |= self.simulated_files | {"dataset": "simulated story", "data": "simulated"}
            fields |= {"repetition_time": 2.0, "columns": {k: k for k in fields["columns"]}}
        else:
            fields |= self._get_alice_fields()
        kind = get_scan_format(story.scans or next(iter(fields["scans"].values())))
        fields |= {} if kind == "nifti" else dict.fromkeys(["mask", "atlas", "atlas_labels"])
        source: StorySource = deserialize(StorySource, fields | {"kind": kind})
        return source

    def _get_alice_fields(self) -> dict[str, Any]:
        config, dataset = self.config, self.section.dataset
        names = [n for n in config.datasets[dataset].files if "-timecourses" in n or "_bold" in n]
        scans = {
            Path(name).name.removesuffix("-timecourses.txt").partition("_")[0]: name
            for name in names
        }
        return {
            "data": "alice",
            "book": get_download_path(config, "alice", "alice-gutenberg.txt"),
            "words": get_download_path(config, "alice", "annotations.tsv"),
            "columns": {"word": "Words", "onset": "Word Onset", "offset": "Word Offset"},
            "scans": {key: get_download_path(config, dataset, name) for key, name in scans.items()},
            "regions": _ALICE_REGIONS,
            "repetition_time": 2.0,
            "first_scan": 20.0,  # the first ten scans were dropped
        }

    @property
    def credits(self) -> list[str]:
        dataset_names = (
            sorted({"alice", self.section.dataset}) if self.files.data == "alice" else []
        )
        datasets = [self.config.datasets[name] for name in dataset_names]
        return [f"Data: {dataset.credit}. {dataset.licence}." for dataset in datasets]

    @property
    def data(self) -> list[str]:
        paths = [self.files.book, self.files.words, *self.files.volumes]
        return list(map(str, dict.fromkeys(paths)))

    @property
    def left_out(self) -> dict[str, str]:
        has_voxels = self.files.kind != "regions"
        return {} if has_voxels else {"story_maps": "The scans are regions, not voxels."}

    def find_errors(self) -> list[str]:
        story, source = self.section, self.files
        has_custom_atlas = source.kind == "nifti" and story.atlas not in (None, "aal")
        required_files: dict[str, Path | None] = {"mask": story.mask} if story.mask else {}
        if has_custom_atlas:
            required_files |= {"atlas": source.atlas, "atlas_labels": story.atlas_labels}
        if story.scans is None:
            keys = [key for key in _CUSTOM_DATA_KEYS if getattr(story, key)]
            errors = [f"story.{key}: needs `story.scans`." for key in keys]
        else:
            required_files["book"] = story.book
            required_files |= {} if source.kind == "wehbe" else {"words": story.words}
            errors = _validate_scan_settings(story, source)
        if story.language_model:
            errors += [
                f"story.language_model: {error}"
                for error in check_language_model(story.language_model)
            ]
        if story.mask and source.kind != "nifti":
            errors.append(f"story.mask: applies only to NIfTI scans, got {story.scans}. Remove it.")
        if story.shown and story.shown not in source.scans:
            errors.append(f"story.shown: use one of {', '.join(source.scans)}, got {story.shown}.")
        for key, path in required_files.items():
            if path is None or not path.is_file():
                message = f"{path}: no such file." if path else "missing. Add it."
                errors.append(f"story.{key}: {message}")
        if errors or story.scans is None:
            return errors

        from brainlike.studies.story.validation import validate_source  # imports pandas: slow

        return validate_source(source, story.mapping, has_custom_atlas, self.plan.notes)


def _validate_scan_settings(story: StoryConfig, source: StorySource) -> list[str]:
    errors = []
    if not source.scans:
        errors.append(
            f"story.scans: no file matches {story.scans}. "
            f"Write {PARTICIPANT_PLACEHOLDER} where the "
            "participant's name appears in the path."
        )
    if source.kind == "regions" and not 0 < len(set(story.regions)) == len(story.regions):
        errors.append(f"story.regions: must list each column name once, got {story.regions}.")
    if source.kind == "regions" and story.repetition_time is None:
        errors.append("story.repetition_time: missing. Set it to the seconds between scans.")
    if source.kind == "wehbe":
        keys = [key for key in _CUSTOM_DATA_KEYS if key != "book" and getattr(story, key)]
        errors += [f"story.{key}: is read from the .mat files. Remove it." for key in keys]
    return errors
