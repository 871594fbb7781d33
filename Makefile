PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/app.stamp
	$(BIN)/psdviz

test: .venv/dev.stamp
	$(BIN)/python -m compileall -q psdviz
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile

lint: .venv/dev.stamp node_modules/.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: .venv/bench.stamp
	$(BIN)/python -m benchmarks

node_modules/.stamp: package.json
	npm install --silent --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/app.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
