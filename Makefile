PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test smoke lint bench docs

run: $(VENV)/app.stamp
	$(BIN)/psdviz

test: $(VENV)/dev.stamp
	$(BIN)/python -m compileall -q psdviz
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile

smoke: $(VENV)/dev.stamp
	$(BIN)/python -m compileall -q psdviz
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m smoke

lint: $(VENV)/dev.stamp node_modules/.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: $(VENV)/bench.stamp
	$(BIN)/python -m benchmarks

docs: $(VENV)/docs.stamp
	$(BIN)/python -m manual $(DOCS_OPTIONS)

node_modules/.stamp: package.json
	npm install --silent --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/app.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
