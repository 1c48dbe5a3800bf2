"""A convolutional letter detector, which knows no word of any language."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from brainlike.networks.base import ActivationCallback, AddNoise, StorableNetwork

_BAND_HEIGHT = 40  # the central rows that the detector sees, in the paper's pixels
_VERTICAL_STRIDE = 8
_BLANK_BIAS = 5.0  # most frames are blank, and starting from that shortens CTC's initial plateau


@dataclass(frozen=True)
class DetectorArchitecture:
    letters: str
    widths: list[int]
    zoom: float
    background: int
    ink: int

    @property
    def band_height(self) -> int:
        return _VERTICAL_STRIDE * ceil(_BAND_HEIGHT * self.zoom / _VERTICAL_STRIDE)


class LetterEvidence(NamedTuple):
    """The letters that were detected in a batch of images, from left to right."""

    probabilities: Tensor
    """Shape (batch_size, n_slots, n_letters). Slots after the last letter are zero."""
    letter_counts: Tensor
    """Shape (batch_size,)."""

    @property
    def relative_probabilities(self) -> Tensor:
        """`probabilities`, divided by the largest in each slot."""
        return F.normalize(self.probabilities, torch.inf, dim=2)


class LetterDetector(StorableNetwork):
    """Five convolutions that classify each frame, three pixels wide, as a letter or as blank."""

    kind = "letter detector"
    architecture_class = DetectorArchitecture

    def __init__(self, architecture: DetectorArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        row_count = architecture.band_height // _VERTICAL_STRIDE
        # Kernel size, stride and padding. The fourth convolution spans all rows.
        geometries: list[tuple[tuple[int, int], tuple[int, int], tuple[int, int]]] = [
            ((5, 5), (2, 3), (2, 2)),
            ((3, 3), (2, 1), (1, 1)),
            ((3, 3), (2, 1), (1, 1)),
            ((row_count, 3), (1, 1), (0, 1)),
            ((1, 3), (1, 1), (0, 1)),
        ]
        widths = [1, *architecture.widths]
        self.blocks = nn.ModuleDict()
        for index, geometry in enumerate(geometries, 1):
            self.blocks[f"conv{index}"] = nn.Sequential(
                nn.Conv2d(widths[index - 1], widths[index], *geometry, bias=False),
                nn.BatchNorm2d(widths[index]),
                nn.ReLU(inplace=True),
            )
        self.output = nn.Linear(widths[-1], 1 + len(architecture.letters))
        nn.init.constant_(self.output.bias[:1], _BLANK_BIAS)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(
        self,
        images: Tensor,
        add_noise: AddNoise | None = None,
        observe: ActivationCallback | None = None,
    ) -> Tensor:
        """Return logits of shape (batch_size, n_frames, 1 + n_letters). Class 0 is blank."""
        config = self.architecture
        margin = config.band_height - images.shape[1]  # a negative margin crops
        x = F.pad(images - config.background, (0, 0, margin // 2, margin - margin // 2))
        x = (x / (config.ink - config.background)).unsqueeze(1)
        for name, block in self.blocks.items():
            x = block(x)
            if observe:
                observe(name, x)
        logits: Tensor = self.output(x[:, :, 0].mT)
        return logits


def segment_letters(logits: Tensor, slot_count: int) -> LetterEvidence:
    """Merge each run of frames with the same most probable letter into one slot.

    This is greedy CTC decoding, except that a slot keeps its frames' mean distribution.

    Parameters
    ----------
    logits : Tensor of shape (batch_size, n_frames, 1 + n_letters)
    slot_count : int
        Letters after this many are counted, but get no slot.
    """
    probabilities = logits.softmax(2)
    labels = probabilities.argmax(2)
    is_letter = labels > 0
    onset_counts = (is_letter & (labels != F.pad(labels, (1, -1)))).cumsum(1)
    slots = torch.arange(1, slot_count + 1, device=logits.device)
    weights = ((onset_counts * is_letter)[:, None] == slots[:, None]).float()
    weights /= weights.sum(2, keepdim=True).clamp(min=1)
    return LetterEvidence(weights @ probabilities[..., 1:], onset_counts[:, -1])


def encode_texts(texts: Sequence[str], letters: str) -> Tensor:
    """Return 1-based indices into `letters`, of shape (n_texts, max_length), padded with 0.

    Texts are converted to upper case, and characters that are not in `letters` are skipped.
    """
    indices = {letter: index for index, letter in enumerate(letters, 1)}
    rows = [[indices[c] for c in text.upper() if c in indices] for text in texts]
    width = max(map(len, rows))
    return torch.tensor([row + [0] * (width - len(row)) for row in rows], dtype=torch.long)
