PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmarks

demo: $(VENV)/installed
	$(BIN)/jqexp demo --out demo

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed
	$(BIN)/pip install --quiet --only-binary :all: --constraint constraints.txt --editable ".[benchmarks]"
	$(BIN)/python benchmarks/run_all.py

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --only-binary :all: --constraint constraints.txt --editable ".[dev]"
	touch $@
