"""Configuration of the lexical reader."""

from typing import Annotated

from brainlike.core.schema import Constraint, Frozen, PositiveFloat, PositiveInt


class DetectorConfig(Frozen):
    alphabet: Annotated[str, Constraint(min_length=2)]
    """The letters that the detector learns, in lower case. It is trained on both cases of each."""
    widths: Annotated[list[PositiveInt], Constraint(min_length=5, max_length=5)]
    """Channels in each of the five convolutions."""
    images: PositiveInt
    """The number of training images, each a random letter string."""
    batch_size: Annotated[int, Constraint(ge=2)]
    """Images per training step."""
    learning_rate: PositiveFloat
    """The peak learning rate of Muon."""
    sizes: tuple[PositiveFloat, PositiveFloat]
    """Smallest and largest font size, from ascent to descent, in the paper's pixels."""
    pixel_noise: Annotated[float, Constraint(ge=0, le=255)]
    """The largest SD of the pixel noise in training, in grey levels."""

    def __post_init__(self) -> None:
        if invalid := [c for c in self.alphabet if not c.isalpha() or c != c.lower()]:
            raise ValueError(f"alphabet must contain only lower-case letters, got {invalid[0]!r}.")
        if not self.sizes[0] <= self.sizes[1] <= 40:
            raise ValueError(f"sizes must be ascending and at most 40, got {list(self.sizes)}.")

    @property
    def letters(self) -> str:
        """The detector's classes, which are the distinct upper-case letters: `ß` is `SS`."""
        return "".join(sorted(set(self.alphabet.upper())))


class LexicalReaderConfig(Frozen):
    vocabulary: Annotated[int, Constraint(ge=2, le=1_000_000)]
    """Words in the lexicon: all of the benchmarks, then the most frequent up to `lexicon.size`."""
    detector: DetectorConfig
