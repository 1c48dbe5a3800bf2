PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
ENVIRONMENT := .venv/installed
UV := $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: run install test pytest bench bench-gpu bench-targets null results lint format docs test-conda test-slurm test-install

run: $(ENVIRONMENT)
	$(BIN)/snakemake --cores $(CORES) quickstart

install: $(ENVIRONMENT)

# uv finds or downloads the interpreter that .python-version names, whatever $(PYTHON) is.
# It is installed from the parent directory, where pyenv does not read that file.
$(UV):
	cd .. && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet uv

$(ENVIRONMENT): pyproject.toml .python-version | $(UV)
	$(UV) venv --clear .venv
	$(UV) pip install --python .venv --editable ".[test]"
	touch $@

test: lint pytest

pytest: $(ENVIRONMENT)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(ENVIRONMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

test-conda test-slurm test-install: test-%: $(ENVIRONMENT)
	$(BIN)/pytest -m $*

bench: run
	$(UV) pip install --python .venv --editable ".[test,bench]"
	$(BIN)/python -m performance

bench-gpu: run
	$(BIN)/python -m performance gpu

bench-targets: $(ENVIRONMENT)
	$(BIN)/python -m performance targets

null: $(ENVIRONMENT)
	OMP_NUM_THREADS=1 $(BIN)/python -m performance.null_data docs/results/null-data.md

results: $(ENVIRONMENT)
	$(BIN)/python -m performance.result_tables results/laptop

format: $(ENVIRONMENT)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow/rules

docs: $(ENVIRONMENT)
	$(BIN)/python -m brainlike.reference
	$(BIN)/python -m brainlike.api_reference
