PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Arguments of `schedcheck check`, one quoted set for each run.
GATE ?= spec

.PHONY: check test lint reports

check: $(INSTALLED)
	for arguments in $(GATE); do $(BIN)/schedcheck check $$arguments || exit; done

test: check .venv/tests-installed
	$(BIN)/pytest -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: $(INSTALLED)
	$(BIN)/python -m tools.gallery

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q checker reference
	touch $@

.venv/tests-installed: requirements-test.txt $(INSTALLED)
	$(BIN)/pip install --quiet --requirement requirements-test.txt
	touch $@
