"""Configuration, file names and constants of the data release of van Vliet et al. 2025."""

from brainlike.core.schema import Frozen


class ReleaseConfig(Frozen):
    recordings: bool
    """Use the authors' stimulus bitmaps and real grand averages in place of simulated ones."""
    lexicon: bool
    """Draw vocabularies from the authors' Finnish lemmas in place of wordfreq's words."""
    fonts: bool
    """Train on the authors' fonts instead of the bundled ones."""


DATASET = "release"
FILES = {
    "stimuli": "stimuli.csv",
    "pictures": "stimulus_images/",
    "activation": "dipoles/grand_average_dipole_activation.csv",
    "time_courses": "dipoles/grand_average_dipole_timecourses.npz",
    "ceilings": "dipoles/noise_ceiling.csv",
    "sources": "grand_average/grand_average_mne_timecourses.npz",
    "checkpoint": "models/vgg11stochastic_first_imagenet_then_10kwords-freq.pth.tar",
    "lemmas": "training_datasets/lemma_frequencies.freq",
    "labels": "training_datasets/10kwords-freq/train.csv",
    "fonts": "fonts/",
}
# Each component's group of dipoles.
DIPOLE_GROUPS = {
    "type I": "LeftOcci1",
    "type II": "LeftOcciTemp2",
    "N400m": "LeftTemp3",
    "right type I": "RightOcci1",
    "right type II": "RightOcciTemp2",
    "right N400m": "RightTemp3",
}
LANGUAGE = "fi"
MAX_WORDS_PER_CONDITION = 118  # in one condition
UNIT_NOISE = 0.1  # of the final model; the checkpoint does not store it
