"""Fill the tables of the README and docs/results/ from a run's files.

A comment such as `<!-- story/claims.tsv -->` names a file, and may go on with `where` and a query.
The table below it is replaced.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from brainlike.core.tables import read_table
from brainlike.locations import ROOT
from brainlike.studies.reading.claims.verdicts import CALIBRATED, SEED_OUTCOMES

_TABLE_MARKER = re.compile(r"(<!-- (\S+\.tsv)(?: where (.+?))? -->\n)(?:\n?(?:\|.*\n)+)?")


def format_claims(table: pd.DataFrame) -> pd.DataFrame:
    marks = table["evidence"].str.contains(CALIBRATED, regex=False).map({True: " †", False: ""})
    evidence = table["evidence"].str.replace(r" Criterion: .*?(?= It is met|$)", "", regex=True)
    columns = {
        "Claim": table["claim"] + marks,
        "Verdict": table["verdict"].replace({"holds": "**holds**", "fails": "**fails**"}),
        "Evidence": evidence,
    }
    if table["figure"].str.startswith("figure").all():  # the reading study's evidence is long
        met = evidence.str.extract(r"criterion is met in (.*?)\.")[0].fillna("")
        for outcome, phrase in SEED_OUTCOMES.items():
            label = {True: "met", False: "not met", None: "undecided"}[outcome]
            met = met.mask(evidence.str.contains(phrase), met + f" (one seed: {label})")
        figure = table["figure"].str.removeprefix("figure").str.replace("_", " ")
        return pd.DataFrame({"Figure": figure, **columns, "Met in": met}).drop(columns="Evidence")
    return pd.DataFrame(columns)


def format_summary(table: pd.DataFrame) -> pd.DataFrame:
    wide = table.pivot_table("value", ["dataset", "method"], "metric", sort=False).reset_index()
    return wide.drop(columns="dataset") if wide["dataset"].nunique() == 1 else wide


def to_markdown(table: pd.DataFrame) -> str:
    def format_cell(value: object) -> str:
        if isinstance(value, float):
            digits = ",.0f" if value % 1 == 0 else ".3f"
            return "" if pd.isna(value) else format(value, digits).replace("-", "−")
        return str(value).replace("|", "/")

    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(map(format_cell, row))} |\n" for row in rows)


def main(results: Path) -> None:
    def fill_table(match: re.Match[str]) -> str:
        if not (path := results / match[2]).exists():
            print(f"{path} is not there, so its table stays as it is.")
            return match[0]
        table = read_table(path).query(match[3]) if match[3] else read_table(path)
        if "verdict" in table or "metric" in table:
            table = (format_claims if "verdict" in table else format_summary)(table)
        return f"{match[1]}\n{to_markdown(table)}"

    for page in [ROOT / "README.md", *sorted((ROOT / "docs/results").glob("*.md"))]:
        page.write_text(_TABLE_MARKER.sub(fill_table, page.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
