"""Render a report as one self-contained HTML page. Text from users is escaped."""

import platform
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from brainlike.core.files import hash_file, hash_json, write_json
from brainlike.core.paths import list_files
from brainlike.core.step import Json, Step
from brainlike.core.tables import Table
from brainlike.core.verdicts import VERDICTS
from brainlike.locations import PACKAGE

LIBRARIES = {
    *("brainlike", "matplotlib", "mne", "nilearn", "numpy", "pandas", "pillow", "scikit-image"),
    *("scikit-learn", "scipy", "statsmodels", "timm", "torch", "torchvision", "wordfreq"),
    *("av", "nibabel", "transformers", "mne-bids"),
}


def collect_provenance(
    config: dict[str, Any], snakemake: str, data: Iterable[Path]
) -> dict[str, Any]:
    """Return what is needed to repeat a run: versions, settings and the checksums of `data`."""
    installed = {package.name.lower(): package.version for package in distributions()}
    return {
        "format": 1,
        "versions": {
            "python": platform.python_version(),
            "snakemake": snakemake,
            **{name: installed[name] for name in sorted(LIBRARIES & installed.keys())},
        },
        "platform": platform.platform(),
        "code": hash_json([hash_file(path) for path in sorted(PACKAGE.rglob("*.py"))]),
        "checksums": {str(path): hash_file(path) for path in data},
        "config": config,
    }


class ReportStep(Step):
    template: Path
    config: dict[str, Any]
    snakemake: str
    claims: Table
    figures: list[Path]
    captions: list[Path]
    titles: dict[str, str]
    missing: dict[str, str]
    """The reason for each figure that is absent."""
    data: list[Path]
    """The files whose checksums the report lists."""
    caption_flags: dict[str, bool] = field(default_factory=dict)
    """The variables of the caption templates, which select the sentences that apply."""

    def get_caption_flags(self) -> dict[str, bool]:
        return self.caption_flags

    def encode_figure(self, image: Path, caption: Path) -> dict[str, Any]:
        text = Template(caption.read_text("utf-8")).render(self.get_caption_flags())
        png = image.read_bytes()
        return {
            "name": image.stem,
            "png": b64encode(png).decode(),
            "width": int.from_bytes(png[16:20]),  # pixels, from the PNG header
            "caption": [paragraph for paragraph in text.split("\n\n") if paragraph.strip()],
        }

    def write_page(self, **content: Any) -> None:
        """Render the template with the step's fields and `content`, and write the provenance."""
        environment = Environment(
            loader=FileSystemLoader([self.template.parent, PACKAGE / "report"]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {
            "inline_code": _format_inline_code,
            "format_number": _format_number,
            "yaml": _format_yaml,
        }
        files = [file for path in self.data for file in list_files(path).values()]
        record = collect_provenance(self.config, self.snakemake, files)
        shared = {
            "claims": self.claims.to_dict("records"),
            "figures": list(map(self.encode_figure, self.figures, self.captions, strict=True)),
            "provenance": record,
            "verdicts": VERDICTS,
        }
        page = environment.get_template(self.template.name).render(vars(self) | shared | content)
        self.output("page").write_text(page, "utf-8")
        write_json(self.output("provenance"), record)


class WriteStudyReport(ReportStep):
    title: str
    source: str
    summary: Table
    about: Json

    def run(self) -> None:
        summaries = {
            dataset: rows.pivot_table("value", "method", "metric", sort=False)
            for dataset, rows in self.summary.groupby("dataset", sort=False)
        }
        self.write_page(summaries=summaries, **{"answer": [], "table": []} | self.about)


def _format_inline_code(text: str) -> Markup:
    """Escape `text`, and format the parts between backticks as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in parts)


def _format_yaml(value: Any) -> str:
    return yaml.safe_dump(
        value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )


def _format_number(value: float | None, format_spec: str) -> str:
    return "–" if pd.isna(value) else format(value, format_spec).replace("-", "−")
