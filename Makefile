VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
PIP := $(BIN)/pip install --constraint constraints.txt
# On Linux, `make run TORCH=cpu` installs torch without its 3 GB of CUDA libraries.
TORCH_INDEX := $(if $(TORCH),--extra-index-url https://download.pytorch.org/whl/$(TORCH))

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

.venv/.python: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(not sys.version.startswith("$(VERSION)."))' 2>/dev/null || { \
	  echo "recause's pipelines need Python $(VERSION): get it with 'uv python install $(VERSION)' or from python.org, or pass PYTHON=PATH."; \
	  exit 1; }
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.run: .venv/.python pyproject.toml constraints.txt
	$(PIP) $(TORCH_INDEX) torch
	$(PIP) --editable '.[workflow]'
	touch $@

.venv/.dev .venv/.benchmarks: .venv/.%: .venv/.run
	$(PIP) --editable '.[$*]'
	touch $@
