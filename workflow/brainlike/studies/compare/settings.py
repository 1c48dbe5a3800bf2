"""Settings of `snakemake compare`."""

from typing import Annotated, Literal

from brainlike.core.schema import Constraint, Frozen, Name


class Compare(Frozen):
    models: Annotated[list[Name], Constraint(min_length=1)] | None
    """Models, sweeps and outside networks to rank; `null` is all. `shuffle` brings the seeds."""
    over_time: list[Name]
    """Models, sweeps and outside networks that get a layer by time map and RSA."""
    time_step: Annotated[float, Constraint(ge=0.001, le=0.2)]
    """Width of a time bin, in seconds."""
    permutations: Annotated[int, Constraint(ge=20, le=100_000)]
    """Sign flips in each cluster test."""
    rsa_stimuli: Annotated[int, Constraint(ge=8, le=5000)]
    """RSA costs the square of the stimuli, so of more than these it takes an even sample."""
    variants: Annotated[list[Literal["batch_norm", "mean", "noise_seed"]], Constraint(min_length=1)]
    """Robustness to the other batch-norm mode, to the mean instead of L2, to other unit noise."""
