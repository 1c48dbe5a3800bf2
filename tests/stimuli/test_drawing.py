import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont, features

from brainlike.core.errors import InputError
from brainlike.planning.stimuli import get_rendering_config
from brainlike.registry import load_config
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.drawing import TextRenderer, add_pixel_noise
from brainlike.stimuli.fonts import copy_regular_font, find_bundled_fonts, select_training_fonts
from brainlike.stimuli.images import load_canvas_image
from brainlike.stimuli.settings import Canvas
from brainlike.stimuli.shapes import EXPERIMENT_SYMBOLS

PAPER, LAPTOP, BITMAP = (
    Canvas(width=224, height=224, zoom=1, background=105),
    Canvas(width=96, height=32, zoom=0.5, background=105),
    Canvas(width=200, height=100, zoom=1, background=105),
)


def make_renderer(canvas=PAPER, font="Arimo"):
    return TextRenderer.from_capital_height(find_bundled_fonts()[font], 18, canvas)


def compute_coverage(image):
    return 1 - image / 105


def find_bounding_box(image):
    rows, columns = np.nonzero(compute_coverage(image) > 0.5)
    return rows.min(), rows.max() + 1, columns.min(), columns.max() + 1


def test_capitals_are_black_centred_and_18_pixels_tall():
    image = make_renderer().draw("HELMINEN")
    top, bottom, left, right = find_bounding_box(image)
    assert (top, bottom) == (103, 121)
    assert abs(left + right - 224) <= 2
    assert (image.min(), image.max()) == (0, 105)
    assert compute_coverage(make_renderer(LAPTOP).draw("HELMINEN")).sum() == pytest.approx(
        compute_coverage(image).sum() / 4, rel=0.02
    )


def test_symbols_have_the_size_and_ink_of_letters():
    symbols, letters = make_renderer().draw(EXPERIMENT_SYMBOLS), make_renderer().draw("KOSHTRAMUN")
    assert np.allclose(find_bounding_box(symbols), find_bounding_box(letters), atol=4)
    words = sum(
        compute_coverage(make_renderer().draw(word)).sum()
        for word in ("TAVALLINEN", "KIRJOITTAA", "MUKAVAMMIN")
    )
    assert compute_coverage(symbols).sum() == pytest.approx(0.95 * words / 3, rel=0.07)


@pytest.mark.parametrize(
    ("text", "font"), [("TAVATA", "Arimo"), ("שלום", "Arimo"), ("مكتبة", "DejaVuSans")]
)
def test_text_layout_matches_pillow(text, font):
    if not text.isascii() and not features.check("raqm"):
        pytest.skip("needs Raqm")
    drawn = TextRenderer(
        find_bundled_fonts()[font], 80, Canvas(width=400, height=200, zoom=1, background=105)
    ).draw(text)
    reference = Image.new("L", (400, 200), 105)
    ImageDraw.Draw(reference).text(
        (20, 50), text, 0, ImageFont.truetype(find_bundled_fonts()[font], 80)
    )
    actual, expected = (
        image[top:bottom, left : left + 150].ravel()
        for image in (drawn, np.asarray(reference))
        for top, bottom, left, _ in [find_bounding_box(image)]
    )
    assert np.corrcoef(actual, expected)[0, 1] > 0.95


def test_unrenderable_text_raises(monkeypatch):
    with pytest.raises(InputError, match=r"Delius-Regular.ttf has no 'Ж' \(U\+0416\)"):
        make_renderer(font="Delius").draw("AЖ")
    with pytest.raises(InputError, match="too long"):
        make_renderer().draw("M" * 20)
    monkeypatch.setattr(features, "check", lambda feature: False)
    with pytest.raises(InputError, match="Raqm"):
        make_renderer().draw("שלום")


def test_pixel_noise_is_independent_clipped_and_inside_the_patch():
    noisy = add_pixel_noise(np.full((224, 224), 105, np.uint8), PAPER, 90, seed=1)
    patch = noisy[62:162, 12:212].astype(float)
    assert (noisy != 105).sum() == (patch != 105).sum()
    assert patch.std() == pytest.approx(75, abs=2)
    # The normal distribution's tails below -105 / 90 and above 150 / 90.
    assert ((patch == 0).mean(), (patch == 255).mean()) == pytest.approx((0.122, 0.048), abs=0.01)
    assert abs(np.corrcoef(patch[:, 1:].ravel(), patch[:, :-1].ravel())[0, 1]) < 0.03


def test_bitmap_is_scaled_centred_and_cropped_only_in_empty_margins(tmp_path):
    path = tmp_path / "image.tif"
    clean = make_renderer(BITMAP).draw("HELMINEN")
    Image.fromarray(clean).convert("RGB").save(path)
    assert np.array_equal(load_canvas_image(path, PAPER), make_renderer().draw("HELMINEN"))
    assert (
        np.abs(
            compute_coverage(load_canvas_image(path, LAPTOP))
            - compute_coverage(make_renderer(LAPTOP).draw("HELMINEN"))
        ).mean()
        < 0.01
    )
    for seed in range(20):
        Image.fromarray(add_pixel_noise(clean, BITMAP, 100, seed)).save(path)
        assert load_canvas_image(path, LAPTOP).std() > 30

    Image.fromarray(np.roll(clean, 30, axis=0)).save(path)
    with pytest.raises(InputError, match="has content outside the middle 192 x 64"):
        load_canvas_image(path, LAPTOP)
    path.write_text("not an image")
    with pytest.raises(InputError, match="cannot be read"):
        load_canvas_image(path, LAPTOP)


@pytest.mark.parametrize(
    ("canvas", "sd"), [(Canvas(width=192, height=64, zoom=1, background=105), 74), (LAPTOP, 37)]
)
def test_rendered_stimulus_equals_its_placed_bitmap(tmp_path, canvas, sd):
    def render(target_canvas, **fields):
        display = StimulusRenderer(
            ["TALO"], target_canvas, get_rendering_config(load_config({})), seed=0
        )
        return display.draw(Stimulus("1", "TALO", "noisy word", display_text="TALO", **fields))

    Image.fromarray(render(BITMAP)).save(tmp_path / "a.png")
    assert np.array_equal(render(canvas), render(canvas, image_path=tmp_path / "a.png"))
    assert render(canvas)[:5].std() == pytest.approx(sd, rel=0.1)


def test_transparent_image_is_composited_on_the_background(tmp_path):
    image = Image.new("RGBA", (4, 4))
    image.putpixel((0, 0), (0, 0, 0, 255))
    image.save(tmp_path / "a.png")
    assert np.argwhere(load_canvas_image(tmp_path / "a.png", PAPER) != 105).tolist() == [[110, 110]]


def test_training_fonts_are_chosen_by_coverage():
    assert len(select_training_fonts(set("AÄÖ"), [])) == 12
    assert set(select_training_fonts(set("שלום"), [])) == {
        "Arimo.ttf",
        "DejaVuSans.ttf",
        "Rubik.ttf",
    }
    with pytest.raises(InputError, match=r"Anton-Regular\.ttf: has no 'Ж'"):
        select_training_fonts(set("AЖ"), [find_bundled_fonts()["Anton"]])


def test_variable_font_is_copied_at_regular_weight(tmp_path):
    copy_regular_font(find_bundled_fonts()["Rubik"], tmp_path / "Rubik.ttf")
    with TTFont(tmp_path / "Rubik.ttf") as font:
        assert font["OS/2"].usWeightClass == 400
        assert "fvar" not in font
