"""A stimulus keeps its contrast and font, whatever other stimuli are shown."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from brainlike.core.errors import InputError
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.fonts import find_bundled_fonts
from brainlike.stimuli.images import group_by_screen
from brainlike.stimuli.settings import Canvas, RenderingConfig

CANVAS = Canvas(width=200, height=100, zoom=1, background=105)


def render_contrasts(directory, background, contrasts, canvas=CANVAS):
    """Return the signed contrast on the canvas of screenshots that differ in width."""
    stimuli = []
    for index, contrast in enumerate(contrasts):
        image = Image.new("L", (150 + 2 * index, 100), background)
        font = ImageFont.load_default(25)
        ImageDraw.Draw(image).text((75, 50), "KISSA", background + contrast, font, "mm")
        image.save(path := directory / f"{index}.png")
        stimuli.append(Stimulus(str(index), "KISSA", "word", "KISSA", path))
    renderer = StimulusRenderer([], canvas, RenderingConfig(), 0)
    renderer.fit_image_transforms(stimuli)
    images = [renderer.draw(stimulus).astype(int) - canvas.background for stimulus in stimuli]
    return [image.flat[np.abs(image).argmax()] for image in images]


@pytest.mark.parametrize(
    ("background", "contrasts", "expected"),
    [
        (105, [-105, -40, 30, 150, 8], [-105, -40, 30, 150, 8]),
        (105, [150, 30, 8], [-105, -21, -6]),
        (255, [-255, -51], [-105, -21]),
        (50, [-20, 200], [-15, 150]),
    ],
)
def test_one_screen_has_one_grey_level_mapping(tmp_path, background, contrasts, expected):
    assert render_contrasts(tmp_path, background, contrasts) == pytest.approx(expected, abs=1)


def render_white_on_black(directory, font_name, texts, *, margins, noise_sds=(0, 0, 0)):
    """Return the canvas images of screenshots, as differences from the canvas background."""
    font_path = next(path for path in find_bundled_fonts().values() if font_name in path.name)
    stimuli = []
    for text, margin, noise_sd in zip(texts, margins, noise_sds, strict=True):
        image = Image.new("L", (200, 100))
        ImageDraw.Draw(image).text((100, 50), text, 150, ImageFont.truetype(font_path, 25), "mm")
        grey = np.pad(image.crop(image.getbbox()), margin) + 60.0
        grey += np.random.default_rng(0).normal(0, noise_sd, grey.shape)
        Image.fromarray(grey.round().astype(np.uint8)).save(path := directory / f"{text}.png")
        stimuli.append(Stimulus(text, text, "word", text, path))
    renderer = StimulusRenderer([], CANVAS, RenderingConfig(), 0)
    renderer.fit_image_transforms(stimuli)
    return [renderer.draw(stimulus).astype(int) - CANVAS.background for stimulus in stimuli]


@pytest.mark.parametrize("font_name", ["ArchivoBlack", "Anton", "PT_Serif"])
def test_text_without_a_margin_has_one_polarity(tmp_path, font_name):
    texts = ["TALO", "MEHEN", "LILJA"]
    images = render_white_on_black(tmp_path, font_name, texts, margins=[0, 0, 0])
    assert [(image.min(), image.max()) for image in images] == [(-105, 0)] * 3


def test_both_polarities_without_a_margin_are_refused(tmp_path):
    image = Image.new("L", (200, 100))
    ImageDraw.Draw(image).text((9, 9), "MEHEN", 255, ImageFont.load_default(40))
    image = image.crop(image.getbbox())
    image.save(tmp_path / "a.png")
    ImageOps.invert(image).save(tmp_path / "b.png")
    stimuli = [Stimulus(name, "MEHEN", "word", "MEHEN", tmp_path / f"{name}.png") for name in "ab"]
    with pytest.raises(InputError, match="have no margin"):
        StimulusRenderer([], CANVAS, RenderingConfig(), 0).fit_image_transforms(stimuli)


def test_noisy_image_of_another_size_is_inverted_with_its_screen(tmp_path):
    images = render_white_on_black(
        tmp_path, "Arimo", ["TALO", "AUTO", "PUKU"], margins=[20, 20, 24], noise_sds=[0, 0, 10]
    )
    assert [image.min() for image in images] == [-105] * 3
    assert images[2].max() < 40


def test_polarity_that_the_canvas_cannot_show_is_refused(tmp_path):
    white_canvas = Canvas(width=200, height=100, zoom=1, background=255)
    with pytest.raises(InputError, match="both polarities"):
        render_contrasts(tmp_path, 128, [-100, 100], white_canvas)


@pytest.mark.parametrize("other_text", ["كتاب", "წიგნი"])
@pytest.mark.parametrize("text", ["TALO", "####"])
def test_another_script_does_not_change_the_font(text, other_text):
    stimulus = Stimulus("1", text, "word", text)
    alone = StimulusRenderer([text], CANVAS, RenderingConfig(), 0)
    together = StimulusRenderer([text, "AUTO", other_text], CANVAS, RenderingConfig(), 0)
    assert np.array_equal(alone.draw(stimulus), together.draw(stimulus))
    assert together.select_font(other_text).name == "DejaVuSans.ttf"
    assert other_text in together.notes[0]


def test_screens_differ_in_background_or_resolution():
    levels = {"a": 128, "crop": 127, "large": 128, "white": 255, "noise": None}
    sizes = dict.fromkeys(levels, (200, 100)) | {"crop": (90, 40), "large": (800, 600)}
    assert group_by_screen(levels, sizes) == [["crop", "a"], ["large"], ["white"]]
