PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks check-lowest check-wheel check-git

demo: .venv/.has-web
	$(BIN)/afinn demo --overwrite

test: .venv/.has-dev
	$(BIN)/python -m pip install --quiet --no-deps pyfuzzylite  # a second engine to test exports in; it pins an old numpy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile
	$(MAKE) lint

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmarks: .venv/.has-dev .venv/.has-peers

# The declared lower bounds, and the two ways to install. Each takes minutes and several GB.
check-lowest check-wheel check-git:
	$(PYTHON) .ci/installs.py $(@:check-%=%)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra.
.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
