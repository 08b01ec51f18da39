# The first target that needs it builds .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(abspath $(BIN)):$(PATH)
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
NBVAL := --nbval --nbval-current-env

.PHONY: paper test test-notebooks lint notebooks bench local

paper: .venv/installed  # every notebook on the example study, from recorded replies
	$(BIN)/howhard paper --out runs/paper

test: .venv/installed test-notebooks  # every test that needs no download
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal tests

test-notebooks: .venv/installed  # in order, since each reads what the last one wrote
	rm -rf runs/example/stages runs/example/ratings
	$(BIN)/pytest -q $(NBVAL) notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

notebooks: .venv/installed  # store fresh outputs in the committed notebooks
	rm -rf runs/example/stages runs/example/ratings
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

local: .venv/installed  # torch and transformers, for the in-process judge
	$(PIP) --editable '.[local]'

bench:  # every stage beside its fastest peer
	bash benchmarks/speed/run.sh

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $@
