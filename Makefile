VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
SUPPORTED := import sys; sys.exit(not sys.version.startswith("$(VERSION)."))
BIN := .venv/bin
INSTALLED := .venv/installed

# uv compiles no bytecode, so with this set each command would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-all lint bench docs

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt .python-version
	@$(PYTHON) -c '$(SUPPORTED)' || \
		{ echo 'Needs Python $(VERSION). Install it, as with `uv python install $(VERSION)`,' \
		'or name yours: make PYTHON=/path/to/python'; exit 1; }
	$(BIN)/python -c '$(SUPPORTED)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/tweetstock demo

test: install
	$(BIN)/pytest -n 2 --dist loadgroup -m 'not slow'

test-slow: install
	$(BIN)/pytest -m slow

test-all: test test-slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python -m benchmarks

docs: install
	$(BIN)/python -m docs.generate
