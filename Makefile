PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NATIVE := checker/schedcheck/backends/native
KERNEL := $(wildcard $(NATIVE)/kernel/*.[ch])
C_WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wno-unused-parameter -Werror

.PHONY: check test lint reports kernel

check: kernel
	$(BIN)/schedcheck check spec

test: check .venv/tests-installed
	$(BIN)/pytest -n auto --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(KERNEL)
	for file in $(filter %.c,$(KERNEL)); do \
	  $(CC) -std=c11 -D_DEFAULT_SOURCE -O1 $(C_WARNINGS) -c $$file -o /dev/null || exit; done

reports: kernel
	$(BIN)/python -m tools.gallery

# It does nothing if the sources are unchanged. With no compiler, TLC explores in its place.
kernel: $(INSTALLED)
	-$(BIN)/python $(NATIVE)/build.py

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	command -v $(CC) >/dev/null || $(BIN)/pip install --quiet 'ziglang>=0.13,<0.18' || true
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q checker reference
	touch $@

.venv/tests-installed: requirements-test.txt $(INSTALLED)
	$(BIN)/pip install --quiet --requirement requirements-test.txt
	touch $@
