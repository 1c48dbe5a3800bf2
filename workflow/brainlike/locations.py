"""Paths of the installed package and of the workflow files."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel holds the Snakefile and its directories in `bundle`, laid out as in a checkout.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parent.parent
SNAKEFILE = ROOT / "Snakefile"
