"""Claims about the final model's response to the contrasts of Figure 7."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from brainlike.core.verdicts import Finding, NotTestable
from brainlike.studies.reading.claims.study import Claim, StudyResults, format_values, select_layers

# With 10,000 stimuli a negligible r is significant, so a response also needs an effect size.
MIN_EFFECT_R = 0.1
_RESPONSE_CRITERION = f"a layer responds if |r| ≥ {MIN_EFFECT_R} and the corrected p is significant"


@dataclass(frozen=True)
class ProbeResponse:
    r: pd.Series
    sign: pd.Series
    """Per layer 1 or -1 where it responds, else 0."""
    conv: list[str]
    hidden: list[str]

    @property
    def early(self) -> list[str]:
        return self.conv[:2]

    @property
    def late(self) -> str:
        return self.hidden[-1]


def _build_claim(
    contrast: str, text: str, criterion: str, predicate: Callable[[ProbeResponse], bool]
) -> Claim:
    def check(study: StudyResults) -> Finding:
        final, probes = study.get_probes()
        rows = probes[probes["contrast"] == contrast].set_index("layer")
        r = rows["r"]
        if r.isna().all():
            raise NotTestable("This language or vocabulary does not give the contrast")
        sign = ((r >= MIN_EFFECT_R).astype(int) - (r <= -MIN_EFFECT_R)) * rows["significant"]
        probe = ProbeResponse(r, sign, select_layers(r.index, "conv"), select_layers(r.index, "fc"))
        return Finding(predicate(probe), f"r in `final` ({final.reading}): {format_values(r)}")

    return Claim(
        "figure7", text, f"{criterion} ({_RESPONSE_CRITERION})", check, any_conditions=True
    )


_ALL_POSITIVE = (
    "every convolution and hidden layer responds positively",
    lambda probe: all(probe.sign[probe.conv + probe.hidden] > 0),
)
_SIGN_REVERSAL = (
    "the first two layers respond positively and the last hidden layer negatively",
    lambda probe: all(probe.sign[probe.early] > 0) and probe.sign[probe.late] < 0,
)
_LATE_RESPONSE = (
    "one of the last two convolution layers and one hidden layer respond",
    lambda probe: any(probe.sign[probe.conv[-2:]]) and any(probe.sign[probe.hidden]),
)
_NO_RESPONSE = ("no layer responds", lambda probe: not any(probe.sign))

CLAIMS = [
    _build_claim("pure noise", "Pure noise raises convolution and hidden activity", *_ALL_POSITIVE),
    _build_claim(
        "noisy word",
        "The effect of noise on words turns negative in hidden layers",
        *_SIGN_REVERSAL,
    ),
    _build_claim("number of letters", "More letters raise activity", *_ALL_POSITIVE),
    _build_claim("number of symbols", "More symbols raise activity", *_ALL_POSITIVE),
    _build_claim(
        "word against symbols",
        "Words and symbols are alike early; words are higher late",
        "|r| < 0.2 in the first two layers, and the last hidden layer responds positively",
        lambda probe: all(probe.r[probe.early].abs() < 0.2) and probe.sign[probe.late] > 0,
    ),
    _build_claim(
        "font family",
        "The font has a strong effect early and a weak one late",
        "the first two layers respond with |r| ≥ 0.5, and |r| < 0.3 in the last hidden layer",
        lambda probe: (
            all((probe.r * probe.sign)[probe.early] >= 0.5) and abs(probe.r[probe.late]) < 0.3
        ),
    ),
    _build_claim(
        "font size", "Larger text raises early and lowers hidden activity", *_SIGN_REVERSAL
    ),
    _build_claim("letter frequency", "Late layers respond to letter frequency", *_LATE_RESPONSE),
    _build_claim("bigram frequency", "Late layers respond to bigram frequency", *_LATE_RESPONSE),
    _build_claim(
        "word frequency", "Unlike people, the model ignores word frequency", *_NO_RESPONSE
    ),
    _build_claim(
        "neighbours", "Unlike people, the model ignores orthographic neighbours", *_NO_RESPONSE
    ),
]
