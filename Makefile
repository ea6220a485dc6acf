PYTHON ?= python3
ENV ?= world
BIN := .venv/bin
EXPERIMENTS := accuracy programs coverage caps budgets constraints ablations frontier own-graphs readers factkg clients

.PHONY: install train pretrain test lint bench bench-scale experiments $(EXPERIMENTS)

install: .venv/installed

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

train: install
	$(BIN)/clause train $(ENV) $(ARGS)

pretrain: install
	$(BIN)/python -m pretraining $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

bench-scale: install
	$(BIN)/python -m benchmarks scale

experiments: $(EXPERIMENTS)

$(EXPERIMENTS): install
	$(BIN)/python -m experiments.$(subst -,_,$@)
