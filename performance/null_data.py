"""The false positive rate of each statistical test that brainlike reports.

`make null` writes the table of docs/results/null-data.md, and fails if a rate is above 7.5%.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from performance import null_companions, null_people, null_reading, null_units

from brainlike.core.files import derive_seed

NullTest = Callable[[np.random.Generator], bool | None]
"""Simulates one study, and returns whether the test rejects, or None if it gives no p-value."""

RUN_COUNT, MAX_RATE = 1000, 0.075
TESTS: dict[tuple[str, str], NullTest] = (
    null_reading.TESTS | null_units.TESTS | null_companions.TESTS | null_people.TESTS
)
PAGE = """# Tests on data without an effect

`make null` writes this page. Each row is one statistical test, run on simulated datasets in which
the tested effect is absent. The rate is the false positive rate, which should be at most 5%. Its
95% margin of error is 1.4% with 1,000 runs and 2.1% with 400. A lower rate means that the test is
conservative. `make null` makes 1,000 runs of each row, and
`python -m performance.null_data PAGE --only PATTERN --runs N` runs some rows again.

In the designs that count people and items, participants have random intercepts and condition
slopes, items have random effects common to all participants, the noise is heavy-tailed, and 15% of
trials are missing. In those with cues, sentences or stories, the test is told these
[groups](../statistics.md). No other design was tried.

| Test | Design | Runs | Without a p-value | Rate |
|---|---|---|---|---|
"""


def simulate_outcomes(test: NullTest, name: tuple[str, str]) -> Iterator[bool | None]:
    rng = np.random.default_rng(derive_seed("null data", *name))
    while True:
        yield test(rng)


def has_excess_rate(outcomes: Iterator[bool | None]) -> bool:
    """Decide between false positive rates of 5% and 20% with Wald's sequential test.

    It passes 20% in fewer than 1 of 10 cases and fails 5% in 1 of 1,000, after about 25 runs.
    """
    log_ratio = 0.0
    while np.log(0.1) < log_ratio < np.log(1000):
        log_ratio += np.log(0.2 / 0.05 if next(outcomes) else 0.8 / 0.95)
    return bool(log_ratio > 0)


def build_row(name: tuple[str, str], run_count: int) -> list[str]:
    outcomes = list(islice(simulate_outcomes(TESTS[name], name), run_count))
    rate = sum(map(bool, outcomes)) / run_count
    return [
        *name,
        f"{run_count:,}",
        str(sum(outcome is None for outcome in outcomes)),
        f"{rate:.1%}",
    ]


def read_rows(page: Path) -> dict[tuple[str, ...], list[str]]:
    """Return the cells of each row of `page` that is in `TESTS`, in the order of `TESTS`."""
    lines = page.read_text().splitlines() if page.exists() else []
    rows = {tuple(row[:2]): row for row in (line.strip("| ").split(" | ") for line in lines)}
    return {name: rows[name] for name in TESTS if name in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--runs", type=int, default=RUN_COUNT)
    parser.add_argument("--only", default="", help="a regex; the page's other rows are kept")
    arguments = parser.parse_args()
    rows = read_rows(arguments.page)
    names = [name for name in TESTS if re.search(arguments.only, " | ".join(name))]
    with ProcessPoolExecutor() as pool:
        for row in pool.map(partial(build_row, run_count=arguments.runs), names):
            rows[tuple(row[:2])] = row
            print(*row, sep=" | ", flush=True)
            # Written after each row, so that an interrupted run keeps its results.
            lines = (f"| {' | '.join(rows[name])} |\n" for name in TESTS if name in rows)
            arguments.page.write_text(PAGE + "".join(lines))
    if excess := [" | ".join(row) for row in rows.values() if float(row[-1][:-1]) / 100 > MAX_RATE]:
        sys.exit("\n".join(["Too many false positives:", *excess]))


if __name__ == "__main__":
    main()
