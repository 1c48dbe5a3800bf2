"""Wall-clock time of complete Snakemake commands."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from time import perf_counter

from performance.timing import Measurement, make_row, time_interleaved

COMMANDS = {
    "a run with nothing to do": ["quickstart"],
    "check": ["check"],
    "redrawing Figure 3": ["figure3", "--forcerun", "draw_figure3"],
}


def time_snakemake(*arguments: str) -> tuple[float, float]:
    return time_command([sys.executable, "-m", "snakemake", "--cores", "all", *arguments])


def time_command(command: list[str]) -> tuple[float, float]:
    """Return the command's seconds, and the peak memory of its largest process in GB."""
    # A child inherits its parent's peak RSS, so a small wrapper process launches the command.
    report = "import resource as r; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    wrapper = f"import subprocess, sys; subprocess.run(sys.argv[1:], check=True); {report}"
    start = perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", wrapper, *command], capture_output=True, text=True, check=False
    )
    if process.returncode:
        sys.exit(process.stdout + process.stderr)
    return perf_counter() - start, int(process.stdout.split()[-1]) / 1e6


def measure() -> Iterator[Measurement]:
    for name, arguments in COMMANDS.items():
        (time,) = time_interleaved(partial(time_snakemake, *arguments))
        yield make_row(name, time, "s")
