"""Input validation and data selection for `snakemake reconstruction`."""

from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from brainlike.core.errors import collect_errors
from brainlike.core.files import hash_json
from brainlike.core.schema import Frozen
from brainlike.planning.downloads import get_download_path
from brainlike.planning.plan import Plan, StudyPlan
from brainlike.studies.reconstruction.settings import (
    DecodingContext,
    ReconstructionConfig,
    split_source,
)

_TITLES = {
    "spikes": "A stimulus from the spikes of one cell",
    "population": "A receptive field, and a movie from simulated cells",
    "images": "Images from fMRI",
    "movies": "Movies from fMRI",
}
_SOURCE_KEYS = ("stimulus", "counts", "times", "opposite", "responses", "mask", "video", "library")


class ReconstructionPlan(StudyPlan):
    name = "reconstruction"
    title = "Stimulus reconstruction"
    source = "After Stanley, Li and Dan 1999, Miyawaki et al. 2008 and Nishimoto et al. 2011."
    section: ReconstructionConfig

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.parts = [part for part in _TITLES if part in self.section.parts]
        self.titles = {f"reconstruction_{part}": _TITLES[part] for part in self.parts}
        stem = f"{self.directory}/simulated"
        self.simulated_files = {"arrays": f"{stem}/arrays.npz", "video": f"{stem}/video.mp4"}
        self.montage_files = {k: f"{self.directory}/example/{k}.mp4" for k in ("video", "library")}

    def find_errors(self) -> list[str]:
        errors = []
        for name in self.parts:
            part = self._get_user_config(name)
            files = _list_files(part)
            part_errors = [
                f"{file}: no such file, or an empty directory."
                for file in files
                if not Path(file).is_file()
            ]
            if files and not part_errors:
                # Imported lazily: it is slow, and needed only for user data.
                from brainlike.studies.reconstruction.recordings import validate_user_data

                with collect_errors(part_errors):
                    validate_user_data(part)
            errors += [f"reconstruction.{name}: {error}" for error in part_errors]
        return errors

    @property
    def data(self) -> list[str]:
        return sorted({file for name in self.parts for file in self.list_part_files(name)})

    @property
    def footage(self) -> list[str]:
        if self.section.examples == "simulated":
            return [self.simulated_files["video"]]
        names = ("one-by-one-person-detection.mp4", "bottle-detection.mp4")
        return [get_download_path(self.config, "video", name) for name in names]

    def get_step_settings(self, name: str) -> dict[str, Any]:
        """Return the step's `part` and `context`, with example data where the user gave none."""
        part, context = self._get_user_config(name), DecodingContext(seed=self.config.seed)
        if name != "movies" and not part.stimulus:
            dataset, example = self._get_example(name)
            part = replace(part, **example)
            context = replace(context, dataset=dataset, data=self.section.examples)
        if name == "population":
            part = replace(part, video=part.video or self.footage[0])
        if name == "movies" and not part.video:
            library = part.library or [self.montage_files["library"]]
            part = replace(part, video=self.montage_files["video"], library=library)
            context = replace(context, edited=True)
        if name == "movies" and part.responses == "simulated":
            context = replace(context, dataset="simulated voxels", data="simulated")
        return {"part": part, "context": context}

    def list_part_files(self, name: str) -> list[str]:
        return _list_files(self.get_step_settings(name)["part"])

    @cached_property
    def videos(self) -> dict[str, str]:
        """The stimulus video and then the library videos, keyed by a path-safe digest."""
        movies = self.get_step_settings("movies")["part"]
        return {hash_json(video): video for video in (movies.video, *movies.library)}

    def _get_user_config(self, name: str) -> Any:
        if name != "movies":
            return getattr(self.section, name)
        movies = self.section.movies
        files = {str(file) for entry in movies.library for file in _expand_directory(Path(entry))}
        return replace(movies, library=sorted(files))

    def _get_example(self, name: str) -> tuple[str, dict[str, Any]]:
        config, response_key = self.config, "responses" if name == "images" else "counts"
        if self.section.examples == "simulated":
            file = self.simulated_files["arrays"]
            arrays = (f"{name}_stimulus", f"{name}_{response_key}")
            cell = {"spikes": "motion cell", "population": "visual cell", "images": "V1"}[name]
            dataset, defaults = f"simulated {cell}", {"bin_seconds": 0.02, "samples_last": False}
        elif name == "spikes":
            file, arrays = get_download_path(config, "dayan_abbott", "c1p8.mat"), ("stim", "rho")
            dataset, defaults = "fly H1", {"bin_seconds": 0.002}
        elif name == "population":
            file, arrays = get_download_path(config, "dayan_abbott", "c2p3.mat"), ("stim", "counts")
            dataset, defaults = "cat LGN", {"bin_seconds": 0.0156, "samples_last": True}
        else:
            file, arrays = get_download_path(config, "miyawaki", "V1_mean_figure.mat"), ("I2", "R2")
            penalty = self.section.images.ridge_penalty or 1000
            dataset, defaults = "Miyawaki V1", {"samples_last": True, "ridge_penalty": penalty}
        overrides = {k: v for k, v in defaults.items() if hasattr(getattr(self.section, name), k)}
        stimulus, responses = (f"{file}:{array}" for array in arrays)
        return dataset, overrides | {"stimulus": stimulus, response_key: responses}


def _expand_directory(path: Path) -> list[Path]:
    return [file for file in path.glob("[!.]*") if file.is_file()] or [path]


def _list_files(part: Frozen) -> list[str]:
    values = vars(part)
    entries = [values[key] for key in _SOURCE_KEYS if values.get(key) not in (None, "simulated")]
    sources = chain.from_iterable(e if isinstance(e, list) else [e] for e in entries)
    return list(dict.fromkeys(str(split_source(source)[0]) for source in sources))
