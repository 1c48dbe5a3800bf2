"""Settings of `snakemake trace`."""

from dataclasses import field
from typing import Annotated, Literal, get_args

from brainlike.core.schema import Constraint, Frozen, Label, Name

TEST_BLOCK_COUNT = 5  # disjoint test blocks, the replicates of the verdicts' intervals

PublicDataset = Literal["digits", "mnist", "fashion-mnist", "haxby"]


class CustomSamplesConfig(Frozen):
    samples: str
    """A 4-D NIfTI, or a `.npy` array with samples first. Any path may contain `{participant}`."""
    labels: str
    """A table with a row per sample: `label`, `run` (optional for arrays), `sample` (optional)."""
    mask: str | None = None
    """The voxels to use, as a NIfTI on the same grid. NIfTI samples need one."""
    columns: dict[Literal["label", "run", "sample"], str] = field(default_factory=dict)
    """Your names for the table's columns, such as `{label: labels, run: chunks}`."""
    ignore: list[Label] = field(default_factory=lambda: ["rest"])
    """Labels whose samples are dropped after cleaning."""
    clean: Literal["zscore", "detrend", "none"] = "zscore"
    """Per run: z-score each feature; also remove its linear trend (for time series); or neither."""


class AutoencoderRecipe(Frozen):
    hidden: Annotated[int, Constraint(ge=1)]
    """Tanh units in the encoder's hidden layer, and in the decoder's."""
    epochs: Annotated[int, Constraint(ge=1)]
    """Passes over the training samples, unless `max_steps` comes first."""
    max_steps: Annotated[int, Constraint(ge=1)]
    """Maximum number of optimizer steps for one network."""
    batch_size: Annotated[int, Constraint(ge=1)]
    """Maximum number of samples in one step."""
    learning_rate: Annotated[float, Constraint(gt=0, le=1)]
    """Initial learning rate of Adam. It decays linearly to zero."""


class TraceSweepConfig(Frozen):
    bottlenecks: list[Annotated[int, Constraint(ge=2)]]
    """Bottleneck sizes. Those above a dataset's number of features are skipped."""
    truncations: Annotated[list[Annotated[float, Constraint(gt=0, lt=1)]], Constraint(min_length=1)]
    """Fractions of the training samples to remove. Every class keeps at least two."""
    truncation_bottleneck: Annotated[int, Constraint(ge=2)]
    """The bottleneck size in the truncation sweep and in `summary.tsv`."""
    resamplings: Annotated[int, Constraint(ge=2)]
    """Number of training sets drawn at the largest truncation. They cycle through the folds."""
    readout_samples: Annotated[int, Constraint(ge=10)]
    """Approximate maximum number of training samples, so that all methods get the same labels."""
    classifier_weight: Annotated[float, Constraint(gt=0)]
    """TRACE's loss is the mean squared error plus this times the cross-entropy."""
    kl_weight: Annotated[float, Constraint(gt=0)]
    """The weight of the VAE's KL divergence. 1 gives the evidence lower bound."""
    recipe: AutoencoderRecipe


class TraceConfig(TraceSweepConfig):
    datasets: list[PublicDataset]
    """Any of `digits` (no download), `mnist`, `fashion-mnist` and `haxby`."""
    own: dict[Name, CustomSamplesConfig]
    """Your datasets, in addition to `datasets`. The paper's fMRI claims are tested on them."""
    folds: Annotated[int, Constraint(ge=2)]
    """Folds of entire runs, for data without a test set. With fewer runs, each run is a fold."""

    def __post_init__(self) -> None:
        if not self.datasets and not self.own:
            raise ValueError("`datasets` and `own` are both empty. Set at least one.")
        if reserved := set(self.own) & set(get_args(PublicDataset)):
            raise ValueError(f"{min(reserved)} is a public dataset. Rename your entry in `own`.")


class TraceSource(Frozen):
    """One matrix of samples: a dataset, or one participant of it."""

    dataset: str
    files: dict[str, str]
    participant: str = ""
    custom: CustomSamplesConfig | None = None
    """The reading options of a user's dataset; None for a public one."""
