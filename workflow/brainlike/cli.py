"""The `brainlike` command."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from brainlike.locations import PACKAGE, ROOT


def list_template_files() -> dict[Path, Path]:
    """Map each path in a new study directory to its template file."""
    template = PACKAGE / "new_study"
    sources = {Path(name): template / name for name in ("Snakefile", "config.yaml")}
    return sources | {
        path.relative_to(ROOT): path for path in sorted(ROOT.glob("profiles/*/*.yaml"))
    }


def init_study(directory: Path) -> None:
    """Create the missing files of a study in `directory`. Existing files are not modified."""
    snakefile = directory / "Snakefile"
    if snakefile.exists() and b"brainlike" not in snakefile.read_bytes():
        sys.exit(f"{snakefile} belongs to another workflow. Choose another directory.")
    for name, source in list_template_files().items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(source.read_bytes())
            print(f"wrote {path}")
        except FileExistsError:
            print(f"kept  {path}")
    print(f"\nNext:\n  cd {shlex.quote(str(directory))}\n  snakemake --cores 2 quickstart")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="brainlike", description="Does a neural network behave like the brain?"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    init_parser = commands.add_parser(
        "init", help="create a study directory; never overwrites a file"
    )
    init_parser.add_argument("directory", type=Path, metavar="DIR")
    directory = parser.parse_args(arguments).directory
    try:
        init_study(directory)
    except OSError as error:
        sys.exit(f"Cannot create a study in {directory}: {error}")
