"""User-supplied stimulus tables: validation, rendering and the preview."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from brainlike.core.files import read_json
from brainlike.core.tables import read_table
from brainlike.figures.preview import DrawPreview
from brainlike.planning.model_registry import build_model_registry
from brainlike.planning.stimuli import check_stimuli, get_rendering_config, get_stimulus_source
from brainlike.registry import load_config
from brainlike.stimuli.display import select_stimulus_font
from brainlike.stimuli.fonts import find_bundled_fonts
from brainlike.stimuli.steps import DescribeDesign, DrawStimuli, ListStimuli
from helpers import STYLE, run_step

WORDS = ["garten", "null", "straße", *(a + b + c for a in "bdhm" for b in "aeiou" for c in "lmnrs")]
ROWS = ["007;null;Nomen", "010;Straße;Nomen", "1;NA;Reihe", "2;krtsm;Reihe", "10;Garten;Noisy Word"]


@pytest.fixture
def configure(tmp_path):
    def make_config(rows, header="ID;Text;Condition", lexicon=None, **stimuli):
        table, words = tmp_path / "stimuli.csv", tmp_path / "words.csv"
        table.write_bytes("\n".join([header, *rows]).encode())
        words.write_bytes("\n".join(["word,frequency", *(f"{word},5" for word in WORDS)]).encode())
        return load_config(
            {
                "scale": "tiny",
                "language": "de",
                "lexicon": {"table": words, **(lexicon or {})},
                "stimuli": {"table": table, **stimuli},
            }
        )

    return make_config


def validate_stimuli(config):
    return check_stimuli(config, build_model_registry(config).models)


def run_steps(config, directory):
    directory.mkdir()
    names = {
        "stimuli": "stimuli.tsv",
        "words": "words.txt",
        "untaught": "untaught.txt",
        "design": "design.json",
        "images": "a.npz",
    }
    files = {key: [str(directory / name)] for key, name in names.items()}
    design = validate_stimuli(config).design
    settings = {
        "source": get_stimulus_source(config),
        "look": get_rendering_config(config),
        "canvas": config.canvas,
        "word_conditions": design.word_conditions,
        "design": design,
        "seed": 0,
        "language": "de",
        "config": config.lexicon,
        "per_condition": 0,
        "lengths": [],
    }
    run_step(ListStimuli, settings, {"lexicon": config.lexicon.table}, files)
    (directory / "groups.json").write_text("{}")
    run_step(DescribeDesign, settings, {"groups": directory / "groups.json"}, files)
    run_step(DrawStimuli, settings, {"stimuli": files["stimuli"]}, files)
    return files


def test_default_stimuli_are_validated_without_heavy_imports():
    program = (
        "import sys; from brainlike.registry import load_config;"
        "from brainlike.planning.stimuli import check_stimuli;"
        "f = check_stimuli(load_config({}), {});"
        "print(f.errors, len(set(f.ids)), f.words, f.paper_conditions,"
        " [m for m in ('pandas', 'numpy', 'wordfreq', 'matplotlib') if m in sys.modules])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True)
        == "[] 560 112 True []\n"
    )


def test_texts_are_preserved_and_row_order_is_irrelevant(configure, tmp_path):
    summary = validate_stimuli(configure(ROWS))
    assert (summary.errors, summary.words, summary.paper_conditions) == ([], 2, False)
    assert summary.design.contrasts == [("Noisy Word", "Nomen"), ("Nomen", "Reihe")]
    assert summary.design.word_conditions == ["Nomen"]

    first, second = tmp_path / "first", tmp_path / "second"
    run_steps(configure(ROWS), first)
    run_steps(configure(ROWS[::-1] + ROWS[:2]), second)
    assert all(path.read_bytes() == (second / path.name).read_bytes() for path in first.iterdir())
    table = read_table(first / "stimuli.tsv")
    assert table["id"].tolist() == ["007", "010", "1", "10", "2"]
    assert table["text"].tolist() == ["null", "Straße", "NA", "Garten", "krtsm"]
    assert (first / "words.txt").read_text().split() == ["NULL", "STRASSE"]
    assert (first / "untaught.txt").read_text().split() == ["GARTEN", "KRTSM", "NA"]
    with np.load(first / "a.npz") as archive:
        assert (archive["images"].max(axis=(1, 2)) > 105).tolist() == [0, 0, 0, 1, 0]


def test_custom_columns_joined_ids_images_and_design(configure, tmp_path):
    Image.new("L", (8, 8), 255).save(tmp_path / "face.png")
    config = configure(
        ["a;x;Haus;1;", "a;y;Baum;2;", "b;x;;3;face.png"],
        header="cue;list;Target Word;level;file",
        columns={
            "id": ["cue", "list"],
            "text": "target_word",
            "condition": "level",
            "image": "file",
        },
        conditions=[3, 2, 1],
        contrasts=[[1, 3]],
        word_conditions=[1, 2],
    )
    summary = validate_stimuli(config)
    assert (summary.errors, list(summary.ids), summary.words) == ([], ["a_x", "a_y", "b_x"], 2)
    assert list(vars(summary.design).values()) == [
        ["3", "2", "1"],
        [("1", "3")],
        ["2", "1"],
        {},
        {},
    ]
    with np.load(run_steps(config, tmp_path / "out")["images"][0]) as archive:
        assert (archive["images"][2] == 255).sum() == 16


def test_all_errors_are_reported_together(configure):
    rows = [
        "1;Fuß;word;",
        "2;Fuss;word;",
        "3;;word;",
        "3;Hund;Word;",
        "5;" + "m" * 20 + ";word;",
        "6;猫;word;",
        ";Maus;;",
        "8;Tor;word;gone.png",
    ]
    errors = validate_stimuli(
        configure(rows, "id;text;condition;image", contrasts=[["word", "x"]])
    ).errors
    expected = [
        "row 3: 'Fuss' and 'Fuß' in row 2 look the same",
        "row 4: the text is empty",
        "row 5: the id '3' is repeated from row 4",
        "row 5: the condition 'Word' is 'word' in row 2",
        "row 6: 'MMMMMMMMMMMMMMMMMMMM' is too long",
        "row 7: '猫' cannot be drawn",
        "row 8: the id is empty",
        "row 8: the condition is empty",
        "gone.png does not exist",
        "stimuli.contrasts: no stimulus has the condition 'x'",
    ]
    assert all(part in error for part, error in zip(expected, errors, strict=True))


def test_variant_spelling_of_a_condition_is_refused(configure):
    (error,) = validate_stimuli(
        configure(["1;Haus;high freq", "2;Baum;high_freq", "3;Hund;high freq"])
    ).errors
    assert "row 3: the condition 'high_freq' is 'high freq' in row 2" in error


def test_words_with_punctuation_are_inferred_as_words(configure):
    summary = validate_stimuli(configure(["1;Garten,;noun", "2;Null.;noun", "3;Mal!;noun"]))
    assert summary.design.word_conditions == ["noun"]


def test_custom_fonts_must_cover_the_words(configure):
    fonts = {"fonts": [find_bundled_fonts()["Delius"]]}
    (error,) = validate_stimuli(configure([*ROWS, "9;жук;word"], lexicon=fonts)).errors
    assert "Delius-Regular.ttf: has no 'Ж'" in error


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"language": "finnish"}, "language: wordfreq has no 'finnish'"),
        ({"language": "hi"}, "lexicon.fonts: no font that comes with brainlike"),
        ({"lexicon": {"size": 5000}}, "too few for the vocabulary of final (10,000)"),
        ({"stimuli": {"lengths": [12]}}, "stimuli.lengths"),
        ({"stimuli": {"font": "absent.ttf"}}, "absent.ttf: no such"),
        ({"stimuli": {"table": "absent.csv"}, "language": "tr"}, "absent.csv: no such file"),
    ],
)
def test_invalid_settings_are_named_in_the_error(overrides, message):
    (error,) = validate_stimuli(load_config(overrides)).errors
    assert message in error


def test_preview_lists_participants_missing_each_stimulus(configure, tmp_path):
    config = configure(ROWS)
    inputs = run_steps(config, tmp_path / "out")
    amplitudes = tmp_path / "amplitudes.tsv"
    amplitudes.write_text(
        "participant\tid\tcomponent\tamplitude\n01\t007\tN4\t1\n02\t007\tN4\t2\n02\t1\tN4\t3\n"
    )
    outputs = {kind: [str(tmp_path / f"preview.{kind}")] for kind in ("png", "pdf", "tsv")}
    settings = {"style": STYLE, "data": "user"}
    run_step(DrawPreview, settings, inputs | {"amplitudes": [str(amplitudes)]}, outputs)
    table = read_table(tmp_path / "preview.tsv").set_index("id")
    assert table["participants"].to_dict() == {"10": 0, "007": 2, "010": 0, "1": 1, "2": 0}
    assert table["lacking"]["1"] == "01"


@pytest.mark.parametrize(
    ("ink", "background", "size"), [(0, 255, 26), (255, 0, 26), (255, 128, 90)]
)
def test_screenshot_is_adapted_to_the_polarity_and_size_of_rendered_text(
    configure, tmp_path, ink, background, size
):
    screen = Image.new("L", (800, 600), background)
    font = ImageFont.truetype(select_stimulus_font(["GARTEN"]), size)
    ImageDraw.Draw(screen).text((400, 300), "GARTEN", ink, font, "mm")
    screen.save(tmp_path / "shot.png")
    config = configure(["a;Garten;word;shot.png", "b;Garten;word;"], "id;text;condition;image")
    with np.load(run_steps(config, tmp_path / "out")["images"][0]) as archive:
        screenshot, rendered = config.canvas.background - archive["images"].astype(float)
    assert np.median(screenshot) == 0 and screenshot.min() > -10
    assert screenshot.sum() == pytest.approx(rendered.sum(), rel=0.25)
    assert np.ptp(np.nonzero(screenshot > 20)[1]) == pytest.approx(
        np.ptp(np.nonzero(rendered > 20)[1]), rel=0.1
    )


def test_identical_displays_are_one_item(configure, tmp_path):
    config = configure(["a;Garten;related", "b;Garten;unrelated", "c;null;related"])
    assert read_json(Path(run_steps(config, tmp_path / "out")["design"][0]))["repeats"] == {
        "b": "a"
    }
