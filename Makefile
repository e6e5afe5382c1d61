PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Through uv, since pip picks a build of EnergyFlow's dependency that excludes NumPy 2.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable

.PHONY: demo test lint benchmarks

demo: $(VENV)/installed
	$(BIN)/jqexp demo --out demo

test: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 \
		$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed-dev
	$(INSTALL) ".[benchmarks]"
	$(BIN)/python benchmarks/run_all.py

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(INSTALL) .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) ".[dev,energyflow]"
	touch $@
