# Every target does its own set-up in .venv. ARGS goes to the command that the target runs.
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)

.PHONY: help demo test test-real lint bench lock

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "make %-10s %s\n", $$1, $$2 }'

demo: .venv/.runtime ## Run the gate on the example; needs no key
	@$(BIN)/python examples/demo.py $(ARGS)

test: .venv/.dev ## Run the tests that need no network and no container engine
	$(BIN)/python -m pytest -q -n auto -m "not real" $(ARGS)

test-real: .venv/.dev ## Run the tests on real components; those that are absent are skipped
	$(BIN)/python -m pytest -q -ra -m real $(ARGS)

lint: .venv/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev ## Run the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

lock: .venv/.created ## Bring requirements/ up to date with pyproject.toml; ARGS=--upgrade takes new releases
	$(PIP) uv
	$(LOCK) $(ARGS) --all-extras --output-file requirements/dev.txt
	$(LOCK) $(ARGS) --extra sandbox --constraint requirements/dev.txt --output-file requirements/runtime.txt

# A marker is written last, so an interrupted step runs again.
.venv/.created:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found. Install it, or name it: make PYTHON=/path/to/python"; exit 2; }
	@$(PYTHON) -m venv .venv
	@touch $@

.venv/.package: .venv/.created pyproject.toml
	@echo "Installing antemortem into .venv" >&2
	@$(PIP) --no-deps --editable .
	@touch $@

.venv/.runtime .venv/.dev: .venv/.%: requirements/%.txt .venv/.package
	@echo "Installing $< into .venv" >&2
	@$(PIP) --no-deps --require-hashes --requirement $<
	@touch $@
