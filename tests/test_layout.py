"""The package structure: the direction of imports, and the dependencies of rule files."""

import ast
import re

import pytest

from brainlike.locations import PACKAGE, ROOT
from brainlike.registry import STUDIES

LEVELS = [
    {"locations"},
    {"core"},
    {"stats"},
    {"scoring"},
    {"stimuli", "networks", "lexical", "training", "probes", "recordings", "release"},
    {"predictors"},
    {"models"},
    {"fits", "figures", "report"},
    {"planning"},
    {"benchmarks"},
    {"studies"},
    {"registry", "reference", "api_reference", "reader", "cli", "__init__"},
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}
RULES = {path.stem: path.read_text() for path in ROOT.glob("workflow/rules/*.smk")}
STUDY_NAMES = ["reading", *(study.name for study in STUDIES)]


def iter_imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("brainlike."):
                yield path.relative_to(PACKAGE).with_suffix("").parts, node.module.split(".")[1:]


def test_imports_follow_layer_order():
    assert [
        (importer, imported)
        for importer, imported in iter_imports()
        if LEVEL[imported[0]] > LEVEL[importer[0]]
    ] == []


def test_only_compare_imports_another_study():
    pairs = {
        (importer[1], imported[1])
        for importer, imported in iter_imports()
        if importer[0] == imported[0] == "studies"
    }
    assert {pair for pair in pairs if pair[0] != pair[1]} == {("compare", "reading")}


@pytest.mark.parametrize("study", STUDY_NAMES)
def test_study_rules_do_not_use_other_studies_definitions(study):
    def find_definitions(text):
        return set(re.findall(r"^([A-Z_]+) =", text, re.M)) | set(
            re.findall(r"^ *rule (\w+):", text, re.M)
        )

    texts = {
        name: "".join(t for stem, t in RULES.items() if stem.startswith(name))
        for name in STUDY_NAMES
    }
    study_rules = texts.pop(study)
    used = set(re.findall(r"\b[A-Z_]{2,}\b", study_rules)) | set(
        re.findall(r"(?:use rule |rules\.)(\w+)", study_rules)
    )
    assert "STUDIES" in used or "FIGURES" in used
    assert used & find_definitions("".join(texts.values())) == set()


def test_snakemake_internals_are_used_in_one_module():
    texts = [*RULES.values(), (ROOT / "Snakefile").read_text()]
    texts += [
        p.read_text()
        for p in [*PACKAGE.rglob("*.py"), PACKAGE / "new_study/Snakefile"]
        if p.stem != "environment"
    ]
    assert set(re.findall(r"\bworkflow\.(\w+)", "".join(texts))) == {"cores"}
