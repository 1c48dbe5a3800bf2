"""One module per built-in data set. It has the data set's name and defines one `DataSet`."""

from pathlib import Path
from typing import Any

from brainlike.stimuli.conditions import PAPER_CONDITIONS

BUILTIN_DEFINITIONS = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}
# The rendering settings of the noisy words in `meg`, whatever the study's own stimuli use.
PAPER_NOISE: dict[str, Any] = {"noisy_conditions": PAPER_CONDITIONS[:1], "pixel_noise": 90}
