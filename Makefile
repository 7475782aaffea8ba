# `make example` and `make test` set up .venv by themselves. `make help` lists the other targets.

DATA ?= ../shared/data
RESULTS ?= results
VENV ?= .venv
PYTHON ?= $(VENV)/bin/python
GENECRF ?= $(PYTHON) -m genecrf
SOURCES := setup.py pyproject.toml $(wildcard cython_ext/*.p* cython_ext/*/*.p*)

.DELETE_ON_ERROR:
.PHONY: example setup test lint help

example: $(VENV)/base.installed  ## Predict the example's genes and score them
	mkdir -p $(RESULTS)
	$(GENECRF) predict examples/arabidopsis.fa -m arabidopsis -o $(RESULTS)/example.gff3 \
	    --write-proteins $(RESULTS)/example.faa --report $(RESULTS)/example.html
	$(GENECRF) eval examples/arabidopsis.gff3 $(RESULTS)/example.gff3

setup: $(VENV)/all.installed  ## Install everything that tests, training and experiments need

test: setup  ## Run the tests
	$(PYTHON) -m pytest --quiet --numprocesses auto --maxprocesses 8 --dist loadfile

lint: setup  ## Run ruff, import-linter and mypy
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(VENV)/bin/lint-imports --no-cache
	$(PYTHON) -m mypy

help:  ## List the targets
	@grep -hE '^[a-z0-9-]+:.*##' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 22

$(VENV)/pyvenv.cfg:
	python$$(cat .python-version) -m venv $(VENV)

$(VENV)/base.installed: $(SOURCES) | $(VENV)/pyvenv.cfg
	$(PYTHON) -m pip install --quiet --editable .
	touch $@

$(VENV)/all.installed: $(SOURCES) | $(VENV)/pyvenv.cfg
	$(PYTHON) -m pip install --quiet --editable ".[train,dev,workflow,benchmarks]"
	touch $@ $(VENV)/base.installed

include scripts/*.mk
