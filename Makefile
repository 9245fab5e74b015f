PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: check test lint reports

check: $(INSTALLED)
	$(BIN)/schedcheck check spec

test: check
	$(BIN)/pytest -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: $(INSTALLED)
	rm -rf reports
	$(BIN)/schedcheck check pin --engine tlc --no-cache --out reports

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
