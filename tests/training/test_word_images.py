from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from brainlike.core.errors import InputError
from brainlike.stimuli.settings import Canvas
from brainlike.training.glyphs import split_glyphs
from brainlike.training.images import PatchImages, WordImages
from brainlike.training.settings import TextConfig
from brainlike.training.vocabulary import choose_vocabulary, read_vocabulary

CPU = torch.device("cpu")
CANVAS = Canvas(width=96, height=24, zoom=0.5, background=105)


def draw(words, fonts, *, canvas=CANVAS, noise=0, repeats=1, **text):
    text = {"sizes": (26, 36), "rotation": 5, "antialias": True} | text
    images = WordImages(words, fonts, canvas, TextConfig(**text), noise, CPU)
    return images.draw(np.arange(len(words)).repeat(repeats), np.random.default_rng(0)).numpy()


def crop_to_ink(ink):
    image = Image.fromarray(np.uint8(ink > 0.5) * 255)
    return image.crop(image.getbbox())


def test_rendered_word_matches_pillow(fonts):
    canvas = replace(CANVAS, **{"width": 300, "height": 80, "zoom": 1})
    (image,) = draw(["HELMIEN"], fonts[:1], canvas=canvas, sizes=(50, 50), rotation=0)
    actual = crop_to_ink(1 - image / 105)
    reference = Image.new("L", (300, 80))
    em = 50 / (0.928 + 0.236)  # DejaVu Sans's ascent and descent
    ImageDraw.Draw(reference).text((5, 5), "HELMIEN", 255, ImageFont.truetype(fonts[0], em))
    expected = crop_to_ink(np.asarray(reference) / 255)
    assert actual.size == pytest.approx(expected.size, abs=3)
    assert np.corrcoef(np.ravel(actual.resize(expected.size)), np.ravel(expected))[0, 1] > 0.75


@settings(derandomize=True, max_examples=15, deadline=None)
@given(word=st.text("WMIÅQJ", min_size=1, max_size=20), rotation=st.integers(0, 45))
def test_no_word_is_cropped(fonts, word, rotation):
    images = draw([word], fonts, sizes=(26, 60), rotation=rotation, repeats=8)
    assert (images.min(axis=(1, 2)) < 100).all()
    assert min(images[:, [0, -1]].min(), images[:, :, [0, -1]].min()) > 90


def test_small_letters_keep_their_thin_strokes(fonts):
    def compute_min_stroke_width(antialias):
        options = {"sizes": (14, 64), "rotation": 0, "repeats": 400, "antialias": antialias}
        return (1 - draw(["I"], fonts[:1], **options) / 105).sum(axis=2).max(axis=1).min()

    # At 7 pixels the stem of an I is 0.6 of a pixel wide, and can fall between two samples.
    assert compute_min_stroke_width(antialias=True) == pytest.approx(0.6, abs=0.2)
    assert compute_min_stroke_width(antialias=False) < 0.2


def test_strong_pixel_noise_is_clipped(fonts):
    images = draw(["SANA"], fonts, noise=255, repeats=20)
    assert (images.min(), images.max()) == pytest.approx((0, 255), abs=1e-4)
    assert (images == 255).mean() > 0.05


def test_joining_scripts_are_rendered_as_one_glyph():
    assert split_glyphs("ÄITI") == ["Ä", "I", "T", "I"]
    assert [split_glyphs(word) for word in ("كتاب", "שלום", "किताब")] == [
        ["كتاب"],
        ["שלום"],
        ["किताब"],
    ]


def test_patch_comes_from_the_photograph_of_its_class():
    photographs = np.stack([np.full((64, 64), grey, np.uint8) for grey in (40, 120, 200)])
    images = PatchImages(photographs, 30, CANVAS, CPU).draw(
        np.arange(30), np.random.default_rng(0), 0
    )
    expected = np.resize([40, 120, 200], 30)[:, None, None]
    np.testing.assert_allclose(images, np.broadcast_to(expected, images.shape), atol=0.01)


LEXICON = {f"W{rank}": 1 / rank for rank in range(1, 201)}


@pytest.mark.parametrize("choice", ["sample", "frequent"])
def test_vocabularies_are_nested_and_contain_required_words(choice):
    small, large = (set(choose_vocabulary(LEXICON, ["W199"], n, choice, 0)) for n in (10, 50))
    assert (len(small), len(large)) == (10, 50)
    assert {"W199"} < small < large
    assert (small == {"W199", *list(LEXICON)[:9]}) == (choice == "frequent")


def test_excluded_texts_are_out_of_vocabulary(tmp_path):
    rows = "".join(f"{word}\t{frequency}\n" for word, frequency in LEXICON.items())
    files = {"lexicon": f"word\tfrequency\n{rows}", "words": "W9\n", "untaught": "W1\nXQZ\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    lexicon, words, excluded = (tmp_path / name for name in files)
    model = {"vocabulary": 3, "vocabulary_choice": "frequent"}
    assert set(read_vocabulary(lexicon, words, excluded, SimpleNamespace(**model), 0)) == {
        "W2",
        "W3",
        "W9",
    }


def test_too_small_vocabulary_is_rejected():
    with pytest.raises(InputError, match="experiment has 3 words"):
        choose_vocabulary(LEXICON, ["W1", "W2", "W3"], 2, "sample", 0)
