"""Timers, and the rows of the timing table."""

import logging
from collections.abc import Callable
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import NamedTuple


class Measurement(NamedTuple):
    """A row of `results/benchmarks.tsv`. The field names are its columns."""

    name: str
    ours: float
    baseline: float | None
    unit: str
    ratio: float | None
    """The speed-up over the baseline."""


def run_measurements(module_name: str) -> list[Measurement]:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("performance").setLevel(logging.INFO)
    return list(import_module(f"performance.{module_name}").measure())


def make_row(name: str, value: float, unit: str) -> Measurement:
    """Return a row that has no baseline."""
    return Measurement(name, value, None, unit, None)


def time_call(function: Callable[[], object]) -> float:
    start = perf_counter()
    function()
    return perf_counter() - start


def time_interleaved(*functions: Callable[[], object], repeats: int = 3) -> list[float]:
    """Return each function's median seconds after one warm-up. Interleaving cancels drift.

    With `repeats=0`, for slow functions, return the time of the warm-up.
    """
    rounds = [[time_call(function) for function in functions] for _ in range(1 + repeats)]
    return [median(times) for times in zip(*rounds[1:] or rounds, strict=True)]


def make_throughput_row(
    name: str, image_count: int, seconds: float, baseline_seconds: float
) -> Measurement:
    return Measurement(
        name,
        image_count / seconds,
        image_count / baseline_seconds,
        "images/s",
        baseline_seconds / seconds,
    )
