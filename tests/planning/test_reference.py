import re

from brainlike.locations import PACKAGE, ROOT
from brainlike.reference import iter_config_keys, render_reference
from brainlike.stimuli.settings import Canvas


def test_reference_is_current():
    written = (ROOT / "config" / "README.md").read_text(encoding="utf-8")
    assert written == render_reference(), "run `make docs`"


def test_every_option_is_documented():
    assert all(len(key.description) > 5 for key in iter_config_keys())


def find_unused_keys(config_keys):
    """Return the keys that no file which refers to their section reads as an attribute."""
    files = [*PACKAGE.rglob("*.py"), *ROOT.glob("workflow/rules/*.smk"), ROOT / "Snakefile"]
    texts = [re.sub(r'(?s)""".*?"""|#[^\n]*', "", path.read_text("utf-8")) for path in files]

    def is_read(key):
        *parents, name = key.name.replace(".NAME", "").split(".")
        class_names = [cls.__name__ for cls in key.section.__mro__[:-2]]
        section = "|".join(
            [rf"\b{cls}\b" for cls in class_names] + [rf"\.{p}\b" for p in parents[-1:]]
        )
        return any(re.search(section, text) and re.search(rf"\.{name}\b", text) for text in texts)

    return [key.name for key in config_keys if not is_read(key)]


def test_every_option_is_read():
    # These are passed as a unit, with `vars` or `getattr`, or read through their parent.
    exempt = (
        "model.correction",
        "model.initialization",
        "lexicon.columns",
        "behaviour.columns",
        "people.decisions.NAME.columns",
        "probes",
        "resources",
        "datasets",
        "colour.fine_tuning.conditions",
    )
    assert (
        find_unused_keys(key for key in iter_config_keys() if not key.name.startswith(exempt)) == []
    )


def test_unused_option_is_detected_despite_matching_word():
    class ExtendedCanvas(Canvas):
        stimuli_displayed: int
        seed_of: int
        slogan: str
        error: int

    added_keys = [
        key
        for key in iter_config_keys(ExtendedCanvas, "canvas.")
        if key.field.name in ExtendedCanvas.__annotations__
    ]
    assert len(find_unused_keys(added_keys)) == 4
