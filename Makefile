PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lowest lint configs models

demo: .venv/installed
	$(BIN)/angus demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

# Runs the tests on the lowest versions that pyproject.toml allows.
lowest:
	.ci/lowest

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python bundles/_sources/generate.py --check

# Writes the bundles' standalone configs from bundles/_sources.
configs: .venv/installed
	$(BIN)/python bundles/_sources/generate.py

# Trains the shipped models into runs/shipped. DATA holds kermany and kermany-lesions; START is a run to start from.
models: .venv/installed
	$(BIN)/python -m angus_oct.pipeline.shipped $(DATA) data/kermany_split.csv runs/shipped $(if $(START),--start $(START))

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps oct-converter  # only its readers, for comparison
	touch $@
