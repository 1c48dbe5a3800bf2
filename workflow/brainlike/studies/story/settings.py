"""Settings of `snakemake story`, and the description of its input files."""

from pathlib import Path
from typing import Annotated, Literal

from brainlike.core.files import is_nifti
from brainlike.core.schema import Constraint, Frozen

Window = Annotated[int, Constraint(ge=1, le=1000)]


class WordColumns(Frozen):
    word: str
    """The column of `story.words` with the word."""
    onset: str
    """The column with its onset, in seconds."""
    offset: str
    """The column with its offset. If it is absent, `duration` is used, or else the onset."""


class LanguageModelConfig(Frozen):
    size: Annotated[int, Constraint(ge=2, le=1024)]
    """Dimensions of the embedding and of the state."""
    sequence: Annotated[int, Constraint(ge=2, le=200)]
    """Words in each training sequence, which starts from a zero state."""
    batch: Annotated[int, Constraint(ge=1)]
    """Batch size, in sequences."""
    learning_rate: Annotated[float, Constraint(gt=0, le=1)]
    """Learning rate of Adam."""
    dropout: Annotated[float, Constraint(ge=0, lt=1)]
    """Dropout probability on the embedding and the hidden state."""
    epochs: Annotated[int, Constraint(ge=1)]
    """Maximum number of epochs. Early stopping uses the last tenth of the book for validation."""


class ScanEncodingConfig(Frozen):
    penalty: Annotated[float, Constraint(ge=0)]
    """Ridge penalty for each training scan, on z-scored features. 0 is least squares."""
    folds: Annotated[int, Constraint(ge=2)]
    """Number of folds."""
    shuffle: bool
    """Whether folds are random scans instead of contiguous blocks. It inflates scores."""
    gap: Annotated[float, Constraint(ge=0)]
    """Seconds on both sides of a contiguous test fold that are excluded from training."""
    high_pass: Annotated[float, Constraint(ge=20)] | None
    """Cutoff period of the high-pass filter, in seconds. `null` disables it and inflates scores."""
    centre: bool
    """Whether each region or voxel is z-scored. Without it, any cosine is close to 1."""
    settle: Annotated[float, Constraint(ge=0)]
    """Seconds after a run's first word that are not scored, to exclude the sound onset response."""
    delay: Annotated[float, Constraint(ge=0, le=30)] | None
    """Lag in seconds between a state and its scan; `null` convolves the states with the HRF."""
    shifts: Annotated[int, Constraint(ge=2, le=1000)]
    """Number of time shifts in the null distribution."""


class StoryConfig(Frozen):
    dataset: Literal["alice", "alice_voxels", "simulated"]
    """Used unless `scans` is set: 6 regions of 27 participants, voxels of one, or a simulation."""
    scans: Annotated[str, Constraint(min_length=1)] | None
    """Path of your scans, with `{participant}`: NIfTI, Wehbe's `.mat`, or tables of regions."""
    book: Path | None
    """Your training text, in UTF-8. Passages that match the story are removed."""
    words: Path | None
    """Your table of words and their times. Wehbe's files include this."""
    columns: WordColumns
    regions: list[str]
    """The columns to read from your tables of regions; for `.txt` files, all columns' names."""
    repetition_time: Annotated[float, Constraint(gt=0, le=30)] | None
    """Seconds between your scans; `null` takes it from the NIfTI header."""
    first_scan: float
    """The time of your first scan, in seconds on the same time axis as the words."""
    mask: Path | None
    """The NIfTI voxels to score; `null` takes those in the atlas, or without one, all that vary."""
    atlas: str | None
    """Regions for NIfTI scans: `aal` (downloaded; MNI space), an image of labels, or `null`."""
    atlas_labels: Path | None
    """Your atlas's names: a table of `index` and `name`, or a `.txt` with both on each line."""
    shown: str | None
    """The participant whose voxel maps are plotted; `null` selects the first."""
    vocabulary: Annotated[int, Constraint(ge=10, le=50_000)]
    """Maximum vocabulary size. Other words, and those that occur once, map to one unknown token."""
    seeds: Annotated[int, Constraint(ge=1, le=20)]
    """Number of training seeds for each network. Scores are averaged over them."""
    network: LanguageModelConfig
    window: Window
    """Context length in words from which a state is computed, in the main comparison."""
    windows: list[Window]
    """Other context lengths to compare with `window`."""
    mapping: ScanEncodingConfig
    language_model: str | None
    """A Hugging Face model, such as `openai-community/gpt2`, to score beside the LSTM."""
    metric: Literal["r", "cosine"]
    """The score for the figure and the claims. The paper's is the cosine; both are saved."""


def get_scan_format(path: Path | str) -> Literal["nifti", "wehbe", "regions"]:
    if is_nifti(path):
        return "nifti"
    return "wehbe" if str(path).lower().endswith(".mat") else "regions"


class StorySource(Frozen):
    """The input files and how to read them, for downloaded, simulated or custom data."""

    dataset: str
    data: str
    kind: str
    scans: dict[str, Path]
    book: Path
    words: Path
    columns: WordColumns
    regions: list[str]
    repetition_time: float | None
    first_scan: float
    mask: Path | None
    atlas: Path | None
    atlas_labels: Path | None
    language: str = "en"

    @property
    def volumes(self) -> list[Path]:
        return [*self.scans.values(), *filter(None, [self.mask, self.atlas, self.atlas_labels])]
