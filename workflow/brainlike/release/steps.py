"""Steps that convert the authors' release to the formats of user-supplied data."""

import logging
import os
from pathlib import Path

from brainlike.core.errors import InputError
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.recordings.metadata import write_metadata
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.recordings.settings import Component, SourceGrid
from brainlike.recordings.sources import save_sources
from brainlike.release.grand_averages import (
    read_ceilings,
    read_responses,
    read_sources,
    read_time_courses,
)
from brainlike.release.stimuli import read_lemmas, read_stimulus_list
from brainlike.stimuli.fonts import copy_regular_font, format_missing_characters

log = logging.getLogger(__name__)


class ImportStimuli(Step):
    """Convert the release's stimulus list to a `stimuli.table`."""

    stimuli: Path
    pictures: Path
    download_directory: Path

    def run(self) -> None:
        stimuli, image_directory = read_stimulus_list(self.stimuli), self.pictures
        if missing := [name for name in stimuli["id"] if not (image_directory / name).is_file()]:
            raise InputError(
                f"{self.download_directory} lacks {len(missing)} of the images in stimuli.csv, "
                f"such as {missing[0]}. Add them, or move the directory to download it again."
            )
        directory = os.path.relpath(image_directory, self.output("table").parent)
        texts = stimuli["text"].where(stimuli["text"] != "", stimuli["id"])
        self.write(table=stimuli.assign(text=texts, image=f"{directory}/" + stimuli["id"]))


class ImportResponses(Step):
    """The release's grand-average amplitudes and noise ceilings."""

    stimuli: Path
    activation: Path
    ceilings: Path
    components: dict[str, Component]

    def run(self) -> None:
        components, stimuli = self.components, read_stimulus_list(self.stimuli)
        responses = read_responses(self.activation, stimuli, list(components))
        self.write(responses=responses.assign(n=None, data="osf"))
        ceilings = read_ceilings(self.ceilings, list(components))
        self.write(ceilings=ceilings.assign(data="osf"))
        write_metadata(self.output("about"), "osf", None, components)
        for name, rows in responses.groupby("component", sort=False):
            means = rows.groupby("condition")["amplitude"].mean().reindex(CONDITIONS)
            means = means.round(3).tolist()
            published = MEANS.get(name, "none")
            log.info("%s: %d stimuli; means %s; published %s", name, len(rows), means, published)


class ImportTimeCourses(Step):
    """The release's grand-average time courses."""

    stimuli: Path
    time_courses: Path
    components: list[str]

    def run(self) -> None:
        stimuli = read_stimulus_list(self.stimuli)
        courses = read_time_courses(self.time_courses, stimuli, self.components)
        self.write(time_courses=courses.assign(data="osf"))


class ImportSources(Step):
    """The release's grand-average source estimates."""

    stimuli: Path
    sources: Path
    grid: SourceGrid

    def run(self) -> None:
        ids = read_stimulus_list(self.stimuli)["id"].to_numpy(str)
        sources = read_sources(self.sources, ids, **vars(self.grid))
        save_sources(self.output("sources"), sources)


class ImportLexicon(Step):
    """Convert the release's lemmas to a `lexicon.table`."""

    lemmas: Path
    size: int

    def run(self) -> None:
        self.write(table=read_lemmas(self.lemmas, self.size))


class ImportFonts(Step):
    """Copy the release's fonts that cover every letter of the lexicon."""

    fonts: Path
    lexicon: Table

    def run(self) -> None:
        letters, directory = set("".join(self.lexicon["word"])), self.output("fonts")
        directory.mkdir(parents=True, exist_ok=True)
        for font in sorted(self.fonts.glob("*.[tT][tT][fF]")):
            if missing := format_missing_characters(font, letters):
                log.warning("%s is skipped: it has no %s", font.name, missing)
            else:
                copy_regular_font(font, directory / f"{font.stem}.ttf")
        if not (names := sorted(font.name for font in directory.iterdir())):
            raise InputError(
                "release.fonts: none of the release's .ttf fonts has all the letters of the "
                "lexicon. Set it to false."
            )
        log.info("%d fonts cover the lexicon: %s", len(names), ", ".join(names))
