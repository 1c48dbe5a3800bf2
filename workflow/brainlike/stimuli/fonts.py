"""The bundled fonts and the character coverage of a font."""

import shutil
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError

from brainlike.core.errors import InputError

# Package and file. Stimuli are drawn in the first font that covers them.
_BUNDLED = {
    "Arimo": ("fontpkg_arimo", "files/Arimo[wght].ttf"),
    "DejaVuSans": ("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"),
    "STIXGeneral": ("matplotlib", "mpl-data/fonts/ttf/STIXGeneral.ttf"),
    "DejaVuSansMono": ("matplotlib", "mpl-data/fonts/ttf/DejaVuSansMono.ttf"),
    "DejaVuSerif": ("matplotlib", "mpl-data/fonts/ttf/DejaVuSerif.ttf"),
    "Anton": ("fontpkg_anton", "files/Anton-Regular.ttf"),
    "ArchivoBlack": ("fontpkg_archivo_black", "files/ArchivoBlack-Regular.ttf"),
    "Delius": ("fontpkg_delius", "files/Delius-Regular.ttf"),
    "Oswald": ("fontpkg_oswald", "files/Oswald[wght].ttf"),
    "PTSerif": ("fontpkg_pt_serif", "files/PT_Serif-Web-Regular.ttf"),
    "RobotoCondensed": ("fontpkg_roboto_condensed", "files/RobotoCondensed[wght].ttf"),
    "Rubik": ("fontpkg_rubik", "files/Rubik[wght].ttf"),
}
_REGULAR_WEIGHT = 400


@cache
def find_bundled_fonts() -> dict[str, Path]:
    """Return the font paths by name, without importing their packages (matplotlib is slow)."""
    fonts = {}
    for name, (package, file) in _BUNDLED.items():
        spec = find_spec(package)
        if spec is None or spec.origin is None:
            raise InputError(
                f"The package {package}, which provides the font {name}, is not installed."
            )
        fonts[name] = Path(spec.origin).parent / file
    return fonts


@cache
def read_font_characters(font: Path) -> frozenset[str]:
    if font.suffix.lower() not in (".ttf", ".otf") or not font.is_file():
        raise InputError(f"{font}: no such .ttf or .otf file.")
    try:
        with TTFont(font, lazy=True) as font_file:
            return frozenset(map(chr, font_file.getBestCmap() or ()))
    except (OSError, TTLibError, KeyError) as error:
        raise InputError(f"{font}: cannot be read as a .ttf or .otf font ({error}).") from None


def format_missing_characters(font: Path, text: Iterable[str]) -> str:
    """List the characters of `text` that `font` lacks, for a message; "" if there are none."""
    missing = sorted(set(text) - read_font_characters(font))
    labels = ", ".join(f"{c!r} (U+{ord(c):04X})" for c in missing[:5])
    return labels + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")


def select_training_fonts(letters: set[str], custom_fonts: Sequence[Path]) -> dict[str, Path]:
    """Return `custom_fonts`, or else the bundled fonts that cover `letters`, by file name."""
    if custom_fonts:
        errors = [
            f"{font}: has no {missing}, which the words need. Take the font out of "
            "lexicon.fonts, or leave those letters out of lexicon.alphabet."
            for font in custom_fonts
            if (missing := format_missing_characters(font, letters))
        ]
        if errors:
            raise InputError(*errors)
        return {font.stem + font.suffix.lower(): font for font in custom_fonts}
    bundled = find_bundled_fonts()
    fonts = {
        f"{name}.ttf": font
        for name, font in bundled.items()
        if letters <= read_font_characters(font)
    }
    if not fonts:
        raise InputError(
            "lexicon.fonts: no font that comes with brainlike has all the letters of the lexicon "
            f"(DejaVu Sans lacks {format_missing_characters(bundled['DejaVuSans'], letters)}). "
            "List custom fonts."
        )
    return fonts


def copy_regular_font(font: Path, target: Path) -> None:
    """Copy a font. A variable font with another default weight is instantiated at regular."""
    with TTFont(font, recalcTimestamp=False) as ttf:
        axes = {axis.axisTag: axis for axis in ttf["fvar"].axes} if "fvar" in ttf else {}
        weight = axes.get("wght")
        has_regular = weight and weight.minValue <= _REGULAR_WEIGHT <= weight.maxValue
        if weight and has_regular and weight.defaultValue != _REGULAR_WEIGHT:
            from fontTools.varLib.instancer import instantiateVariableFont

            axis_values = dict.fromkeys(axes) | {"wght": _REGULAR_WEIGHT}
            instantiateVariableFont(ttf, axis_values, inplace=True).save(target)
        else:
            shutil.copyfile(font, target)
