PYTHON ?= python$(file < .python-version)
GPU_PYTHON ?= python3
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
pytest: .venv/installed-gensim
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/installed-gensim
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	$(BIN)/python -m benchmarks $(ONLY)

# This installs nothing: it uses the host's own Python, with its CUDA build of torch.
gpu:
	PYTHONPATH=src $(GPU_PYTHON) -m pytest tests/neural/test_engine.py tests/neural/test_fit.py -k "cuda or test_fit"
	PYTHONPATH=src $(GPU_PYTHON) -m benchmarks.bert_base $(TEXTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-gensim: .venv/installed-dev
	$(BIN)/python -c 'import gensim' 2>/dev/null || $(BIN)/python -m medgloss.word2vec.install
	touch $@
