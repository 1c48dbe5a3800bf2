"""`python -m performance [NAME...]` times brainlike and its baselines. Run `make run` first."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from performance.timing import Measurement, run_measurements

from brainlike.core.tables import read_table, write_table
from brainlike.planning.environment import ALLOCATOR_VARIABLES
from brainlike.planning.rule_helpers import MMAP_MAX_VARIABLE

TRAINING_MODULES = ("training", "learning")
OTHER_MODULES = (
    "rendering",
    "ridge",
    "encoding",
    "commands",
    "trace_fits",
    "readers",
    "external_models",
    "sensors",
    "growth",
)
TABLE_PATH = Path("results/benchmarks.tsv")


def run_in_subprocess(name: str) -> list[Measurement]:
    """Run a module's measurements, baselines included, with the allocator settings of a step."""
    allocator = ALLOCATOR_VARIABLES | ({MMAP_MAX_VARIABLE: "0"} if name in TRAINING_MODULES else {})
    with patch.dict(os.environ, allocator), ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(run_measurements, name).result()


def main(names: list[str]) -> None:
    # With explicit names, only their rows of the existing table are replaced.
    rows = read_table(TABLE_PATH).to_dict("records") if names and TABLE_PATH.exists() else []
    TABLE_PATH.parent.mkdir(exist_ok=True)
    for name in names or (*OTHER_MODULES, "large_recordings", *TRAINING_MODULES):
        rows += [row._asdict() for row in run_in_subprocess(name)]
        table = pd.DataFrame(rows, columns=Measurement._fields)
        table = table.drop_duplicates("name", keep="last").round(3)
        write_table(table, TABLE_PATH)
    print(table.to_string(index=False, na_rep=""))


main(sys.argv[1:])
