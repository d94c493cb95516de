PYTHON ?= python3
BIN := .venv/bin

# The test environment is compiled as it is imported, which only pays if the result is kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint benchmarks gpu

demo: .venv/installed
	$(BIN)/medgloss demo

# mypy uses one core, so it runs beside the tests.
test: .venv/installed-dev
	$(MAKE) --jobs 2 --no-print-directory lint pytest

# The workers fill the cores, and torch's own threads would only wait for each other.
pytest: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/installed-dev
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	$(BIN)/python -m benchmarks $(ONLY)

# This installs nothing: it uses the host's own Python, with its CUDA build of torch.
gpu:
	PYTHONPATH=src $(PYTHON) -m pytest tests/neural/test_engine.py tests/neural/test_fit.py -k "cuda or test_fit"
	PYTHONPATH=src $(PYTHON) -m benchmarks.bert_base $(TEXTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
