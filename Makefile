PYTHON ?= python3
BIN := .venv/bin

.PHONY: install serve test test-quick keywords lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Patternwell needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

serve: install
	$(BIN)/patternwell serve --example

test: install
	$(BIN)/python -m pytest

# The tests that need no server, Redis, database or browser.
test-quick: install
	$(BIN)/python -m pytest --ignore tests/service --ignore tests/models/test_sql.py

# After a change to a field of a spec: what editors read of the options of public calls.
keywords: install
	$(BIN)/python -m patternwell.specs.write_keywords

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
