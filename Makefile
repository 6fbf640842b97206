PYTHON ?= python3
VENV ?= .venv
FIRST ?= 0
COUNT ?= 1000
BIN = $(VENV)/bin
# As pip does for any other install. Where Python may not write bytecode, each run would compile.
COMPILE = $(BIN)/python -m compileall -q sgalang grammar

.PHONY: demo install test lint hunt benchmark

demo: install
	mkdir -p out
	$(BIN)/sga run examples/microcredit.sga
	$(BIN)/sga report examples/microcredit.sga -o out/microcredit.html

install: $(VENV)/installed

test: $(VENV)/installed-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/installed-test $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

hunt: $(VENV)/installed-test
	cd tests && OPENBLAS_NUM_THREADS=1 $(abspath $(BIN))/python -m hunting.hunt $(FIRST) $(COUNT)

benchmark: $(VENV)/installed-benchmark
	npm install --no-save --no-package-lock --prefix benchmarks @quri/squiggle-lang
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(COMPILE)
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	$(COMPILE)
	touch $@
