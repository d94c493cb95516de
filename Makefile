PYTHON ?= python3
BIN := .venv/bin

# The test environment is compiled as it is imported, which only pays if the result is kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint benchmarks

demo: .venv/installed
	$(BIN)/medgloss demo

# mypy uses one core, so it runs beside the tests.
test: .venv/installed-dev
	$(MAKE) --jobs 2 --no-print-directory lint pytest

pytest: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
