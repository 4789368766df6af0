# Each target sets up .venv as far as it needs, with the versions in constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
INSTALL := "$(BIN)/uv" pip install --quiet --python "$(BIN)/python" --compile-bytecode -c constraints.txt
EXTRAS := ui,expectations,databases,trino,azure,s3,flights
DEMO := "$(BIN)/lateetl" demo --folder .demo examples/retail examples/clinical
export PATH := $(BIN):$(PATH)

.PHONY: help demo demo-flights dev test lint test-proof test-system test-trino bench setup pins

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.core ## Play the retail and clinical examples into .demo/
	$(DEMO)

demo-flights: $(VENV)/.all ## Play those, and a year of real flights
	"$(BIN)/python" examples/flights/prepare.py
	$(DEMO) examples/flights

dev: $(VENV)/.all ## Open Dagster's UI on the demo
	@test -d .demo/dagster || $(DEMO)
	DAGSTER_HOME="$(CURDIR)/.demo/dagster" "$(BIN)/dg" dev -w workspace.yaml

test: $(VENV)/.all ## Run the quick tests and the doctests
	"$(BIN)/pytest" -q -n 2 --doctest-modules lateetl_assets tests --ignore tests/proof $(ARGS)

test-proof: $(VENV)/.all ## Compare random arrivals and operations with a reference and with a fresh load
	"$(BIN)/pytest" -q -n 2 tests/proof $(ARGS)

lint: $(VENV)/.all ## Check style, types and the layers
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test-system: $(VENV)/.all ## Run the tests that need a browser, a server or minutes
	@for program in chromium npm; do command -v $$program >/dev/null || \
		{ echo "The system tests need $$program on PATH. On Debian: apt-get install $$program" >&2; exit 1; }; done
	"$(BIN)/pytest" -q -n 2 --dist loadfile -m "system and not trino" $(ARGS)

test-trino: $(VENV)/.all ## Start a Trino cluster on loopback, test on it, and stop it
	"$(BIN)/pytest" -v -m trino --durations=0 tests/trino $(ARGS)

bench: $(VENV)/.all ## Time loads against dbt, and PostgreSQL in and out against dlt
	"$(BIN)/python" -m benchmarks $(or $(ARGS),retail database serving)

setup: $(VENV)/.all ## Install everything, and run nothing

pins: $(VENV)/bin/uv ## Bring constraints.txt into line with pyproject.toml; ARGS=--upgrade renews it
	echo uv | "$(BIN)/uv" pip compile --quiet pyproject.toml - --all-extras --group dev --universal \
		--python-version 3.11 --no-header --no-annotate -o constraints.txt $(ARGS)

$(VENV)/bin/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("lateetl needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -c constraints.txt uv

$(VENV)/.core: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(INSTALL) -e .
	@touch $@

$(VENV)/.all: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(INSTALL) -e ".[$(EXTRAS)]" --group dev
	@touch $(VENV)/.core $@
