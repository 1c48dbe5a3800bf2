"""Training images match the display settings of the stimuli."""

import numpy as np
import pytest
import torch

from brainlike.planning.training import build_training_config
from brainlike.registry import load_config
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.fonts import find_bundled_fonts
from brainlike.stimuli.settings import RenderingConfig
from brainlike.training.images import WordImages

FONTS = list(find_bundled_fonts().values())[:1]


def render_training_images(config, count):
    setup = build_training_config(config, config.model)
    source = WordImages(
        ["TALO"], FONTS, setup.canvas, setup.text, 0, torch.device("cpu"), setup.mixed_case
    )
    return source.draw(
        np.zeros(count, int), np.random.default_rng(0), augmentation_strength=0
    ).numpy()


def test_white_on_black_in_training_and_in_the_stimuli():
    config = load_config({"canvas": {"ink": 255, "background": 0}})
    stimulus_image = StimulusRenderer(["TALO"], config.canvas, RenderingConfig(), 0).draw(
        Stimulus("1", "talo", "a", "TALO")
    )
    for image in (stimulus_image, render_training_images(config, 1)):
        assert np.median(image) == 0 and image.max() > 240


@pytest.mark.parametrize(("case", "variant_count"), [("upper", 1), ("mixed", 3)])
def test_mixed_case_renders_three_variants_of_a_word(case, variant_count):
    images = render_training_images(load_config({"lexicon": {"letter_case": case}}), 30)
    assert len(np.unique(images.round(), axis=0)) == variant_count


def test_training_text_sizes_follow_capital_height_unless_set():
    default_sizes, large = load_config({}).training.text.sizes, {"stimuli": {"capital_height": 36}}
    assert load_config(large).training.text.sizes == tuple(2 * size for size in default_sizes)
    explicit = load_config(large | {"training": {"text": {"sizes": [9, 10]}}})
    assert explicit.training.text.sizes == (9, 10)
