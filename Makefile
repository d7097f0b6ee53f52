PYTHON ?= python3
BIN := .venv/bin

# Compiling every file of torch and its like takes minutes, and few are ever imported. Python compiles those itself.
PIP := $(BIN)/python -m pip install --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: app test test-services lint install browser docs

app: .venv/installed
	$(BIN)/icp-app

install: .venv/installed

test: browser
	$(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

test-services: .venv/installed-dev
	ICP_TEST_SERVICES=1 $(BIN)/python -m pytest tests/test_services.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed
	$(BIN)/python docs/make_settings.py

browser: .venv/installed-dev
	$(BIN)/python -m benchmarks.browser
	$(BIN)/python tests/proxy.py

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	touch $@

.venv/installed-dev: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) -e ".[dev]"
	touch .venv/installed $@
