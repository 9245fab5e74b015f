PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NATIVE := checker/schedcheck/backends/native
KERNEL := $(wildcard $(NATIVE)/kernel/*.[ch])
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Werror
C_WARNINGS := $(WARNINGS) -Wstrict-prototypes -Wno-unused-parameter
# .ci/toolchains puts Go and Rust here, unless the machine has them.
export PATH := $(CURDIR)/.venv/toolchains/go/bin:$(CURDIR)/.venv/toolchains/rust/bin:$(PATH)
export GOPROXY := off
export GOTOOLCHAIN := local

.PHONY: check test lint lint-kits lowest reports kernel

check: kernel
	$(BIN)/schedcheck check spec examples/parts

test: check .venv/tests-installed
	$(BIN)/pytest -n auto --dist worksteal -rfEs

lint: $(INSTALLED) lint-kits
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(KERNEL)
	for file in $(filter %.c,$(KERNEL)); do \
	  $(CC) -std=c11 -D_DEFAULT_SOURCE -O1 $(C_WARNINGS) -c $$file -o /dev/null || exit; done

# cargo works on a copy, since the wheel takes every file in kits/.
lint-kits: $(INSTALLED)
	.ci/toolchains
	gofmt -d kits/go examples/go-semaphore tests/cases/kits | (! grep .)
	cd kits/go && go vet ./...
	cd examples/go-semaphore && go vet .
	rustfmt --check --edition 2021 $$(find kits/rust tests/cases/kits -name '*.rs')
	rm -rf build/rust && mkdir -p build && cp -R kits/rust build/rust
	mkdir build/rust/.cargo && cp .ci/cargo.toml build/rust/.cargo/config.toml
	cd build/rust && cargo clippy --quiet --offline --workspace --all-targets -- --deny warnings
	$(BIN)/clang-format --dry-run --Werror $$(find kits/cpp tests/cases/kits -name '*.[ch]pp')
	$(CXX) -std=c++17 $(WARNINGS) -fsyntax-only kits/cpp/driver.cpp
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability kits/cpp/driver.cpp

# The tests that reach each library, on the lowest versions that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear build/lowest
	build/lowest/bin/pip install --quiet --requirement requirements-lowest.txt \
	  editables itf-py pytest pytest-xdist
	build/lowest/bin/pip install --quiet --no-build-isolation --editable .
	build/lowest/bin/pytest tests/api tests/cli tests/drafting tests/plan tests/engines/smt \
	  tests/engines/fuzz/test_campaign.py tests/report/test_formats.py tests/run/test_cluster.py

reports: kernel
	$(BIN)/python -m tools.gallery

# It does nothing if the sources are unchanged. With no compiler, TLC explores in its place.
kernel: $(INSTALLED)
	-$(BIN)/python $(NATIVE)/build.py

# The lists are complete, so pip resolves nothing. It would compile on one core, and the
# packages' own tests too.
INSTALL = $(BIN)/pip install --quiet --no-deps --no-compile --requirement
COMPILE = $(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib/*/site-packages || true

.venv/required: requirements.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $<
	$(COMPILE)
	touch $@

$(INSTALLED): .venv/required pyproject.toml
	command -v $(CC) >/dev/null || $(BIN)/pip install --quiet 'ziglang>=0.13,<0.18' || true
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q checker reference
	-$(BIN)/python -m tools.class_archive
	touch $@

# The libraries of tests/cases/races are needed in two versions, so each set has its own folder.
.venv/tests-installed: requirements-test.txt .venv/required $(wildcard tests/cases/races/*.txt)
	$(INSTALL) $<
	rm -rf .venv/races
	for releases in faulty fixed; do \
	  $(INSTALL) tests/cases/races/$$releases.txt --target .venv/races/$$releases || exit; done
	$(COMPILE)
	touch $@
