PYTHON ?= python3
BIN := .venv/bin

.PHONY: app test lint install

app: .venv/installed
	$(BIN)/icp-app

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/python -m benchmarks.browser
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@
