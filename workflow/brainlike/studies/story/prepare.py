"""Prepare the story's text and the atlas."""

import logging
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.datasets import fetch_atlas_aal

from brainlike.core.errors import InputError
from brainlike.core.files import write_json
from brainlike.core.step import Step
from brainlike.studies.story.settings import WordColumns
from brainlike.studies.story.text import encode_tokens, load_training_tokens, tokenize
from brainlike.studies.story.validation import read_story

log = logging.getLogger(__name__)


class PrepareStoryText(Step):
    """Read the timed words, and encode them and the rest of the book as token ids."""

    book: Path
    words: Path
    columns: WordColumns
    vocabulary: int
    language: str

    def run(self) -> None:
        words, notes = read_story(self.words, self.columns)
        word_tokens = [tokenize(word, self.language) for word in words["word"]]
        story_tokens = [token for word in word_tokens for token in word]
        book_tokens, removed_count = load_training_tokens(self.book, story_tokens, self.language)
        book, story = encode_tokens(book_tokens, story_tokens, self.vocabulary)
        if not removed_count:
            notes.append("No passage of the story was found in the book, so none was removed.")
        for note in notes:
            log.warning(note)
        self.write(words=words)
        # A timed word such as "Alice's" can span several tokens; it gets the last token's state.
        last_token_indices = np.cumsum([len(word) for word in word_tokens]) - 1
        np.savez(self.output("token_ids"), book=book, story=story, ends=last_token_indices)
        metadata = {"book_words": len(book), "story_words": len(words), "removed": removed_count}
        metadata |= {"vocabulary": int(book.max()) + 1, "unknown": (story == 0).mean()}
        write_json(self.output("metadata"), metadata | {"notes": notes})


class FetchAalAtlas(Step):
    """Load the AAL atlas from `data_dir`. nilearn downloads it if it is missing."""

    data_dir: Path

    def run(self) -> None:
        directory = self.data_dir
        try:
            atlas = fetch_atlas_aal(version="SPM12", data_dir=directory)
        except OSError as error:  # includes the exceptions of requests
            raise InputError(
                f"The AAL atlas could not be downloaded ({error}). Verification of its host's "
                "certificate often fails.",
                f"Put AAL.nii and AAL.xml (SPM12 version) in {directory}/aal_SPM12/aal/atlas, "
                "or set story.atlas to the path of another atlas or to null.",
            ) from error
        nib.save(nib.load(atlas.maps), self.output("atlas"))
        labels = pd.DataFrame({"index": atlas.indices, "name": atlas.labels})
        self.write(atlas_labels=labels)
