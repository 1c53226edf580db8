PYTHON ?= python3
VENV ?= .venv
SEED ?= 0
BIN = $(VENV)/bin

.PHONY: demo test fuzz lint snapshots docs bench bytecode

demo: $(VENV)/.run bytecode
	@$(BIN)/tabops demo

test: $(VENV)/.dev bytecode
	$(BIN)/pytest -n 4 --dist worksteal

fuzz: $(VENV)/.dev bytecode
	TABOPS_FUZZ=long $(BIN)/pytest tests/fuzz -n 4 --timeout 0 --hypothesis-seed $(SEED)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

snapshots: $(VENV)/.dev
	$(BIN)/pytest tests/ui --snapshot-update

docs: $(VENV)/.dev
	$(BIN)/python -m tests.manual.reference

bench: $(VENV)/.bench bytecode
	$(BIN)/python -m tests.benchmarks

# Where Python is told not to cache it, every process would compile the project again.
bytecode: | $(BIN)/pip
	@$(BIN)/python -m compileall -q console

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tabops needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/.run
