"""Each rule's step imports only packages that its conda environment installs."""

import ast
import re
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, requires

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from brainlike.locations import PACKAGE, ROOT

DISTRIBUTIONS = packages_distributions()
# The imports inside these functions are ignored, because no step calls them without the package.
EXEMPT_FUNCTIONS = {
    "brainlike.core.schema": {"__iter__"},
    "brainlike.core.launch": {"_test_gpu"},
    "brainlike.benchmarks.benchmark": {"_extract_from_images"},
}


def list_steps():
    """Return each (step module, environment), also for rules that inherit with `use rule`."""
    text = "\n".join(path.read_text() for path in sorted(ROOT.glob("workflow/rules/*.smk")))
    blocks = re.findall(r"^( *)(?:use )?rule (\w+)(.*\n(?:\1 +.*\n|\n)*)", text, re.M)
    environments = {
        name: match[1] for _, name, body in blocks if (match := re.search(r"envs/(\w+)\.", body))
    }
    return sorted(
        {
            (f"brainlike.{module}", (re.findall(r"envs/(\w+)\.", body) or [environments[name]])[0])
            for _, name, body in blocks
            for module in re.findall(r'"((?:[a-z_\d]+\.)*[a-z_\d]+)\.[A-Z]\w+"', body)
        }
    )


@cache
def list_installed(environment):
    *from_conda, from_pip = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())[
        "dependencies"
    ]
    pending = [pin.partition("=")[0].removesuffix("-base") for pin in from_conda + from_pip["pip"]]
    installed = set()
    while pending:
        if (name := canonicalize_name(pending.pop())) not in installed:
            installed.add(name)
            try:
                requirements = map(Requirement, requires(name) or [])
            except PackageNotFoundError:
                continue
            pending += [r.name for r in requirements if not r.marker or r.marker.evaluate()]
    return installed


def find_source(module):
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


def iter_imports(node, exempt):
    if isinstance(node, ast.FunctionDef) and node.name in exempt:
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from iter_imports(child, exempt)


@cache
def list_imports(module):
    tree = ast.parse(find_source(module).read_bytes())
    return set(iter_imports(tree, EXEMPT_FUNCTIONS.get(module, ())))


def find_missing_packages(step_module, environment):
    pending, visited, missing = [step_module, "brainlike.core.launch"], set(), set()
    while pending:
        if (module := pending.pop()) in visited:
            continue
        visited.add(module)
        for name in list_imports(module):
            package = name.partition(".")[0]
            if package == "brainlike":
                pending.append(name if find_source(name) else name.rpartition(".")[0])
            elif package not in sys.stdlib_module_names:
                providers = set(map(canonicalize_name, DISTRIBUTIONS[package]))
                if not providers & list_installed(environment):
                    missing.add((module, package))
    return missing


@pytest.mark.parametrize(("module", "environment"), list_steps())
def test_step_imports_in_its_environment(module, environment):
    assert find_missing_packages(module, environment) == set()


def test_missing_package_is_detected():
    assert ("brainlike.training.steps", "torch") in list_steps()
    missing = find_missing_packages("brainlike.training.steps", "analysis")
    assert ("brainlike.training.loop", "torch") in missing
