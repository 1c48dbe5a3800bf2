"""Published values for the MEG of Vartiainen et al. 2011 (15 participants, left hemisphere)."""

from brainlike.stimuli.conditions import PAPER_CONDITIONS

CONDITIONS = PAPER_CONDITIONS

# Grand-average z-scores in the order of CONDITIONS, digitised to about 0.006 from the figure in
# the 2022 preprint of van Vliet et al., whose N400m panel is labelled 300-500 ms.
MEANS: dict[str, tuple[float, ...]] = {
    "type I": (0.652, -0.146, -0.151, -0.186, -0.180),
    "type II": (-0.307, -0.099, 0.120, 0.132, 0.149),
    "N400m": (-0.261, -0.174, -0.053, 0.184, 0.265),
}

# Noise ceilings of the grand average, as printed in van Vliet et al. 2025, eLife 13:RP96217.
CEILINGS = {"type I": 0.765, "type II": 0.618, "N400m": 0.567}
