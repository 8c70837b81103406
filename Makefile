PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: run test benchmark

run: .venv/.run
	$(BIN)/kedro run

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

benchmark: .venv/.benchmarks
	$(BIN)/python -m benchmarks

.venv/.run: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing. The first time takes a few minutes."
	$(PIP) torch==2.13.0
	$(PIP) --editable .
	touch $@

.venv/.%: .venv/.run
	$(PIP) --editable '.[$*]'
	touch $@
