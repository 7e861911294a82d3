PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

# Trains, evaluates and predicts on made-up messages.
demo: .venv/with-plot
	mkdir -p build
	$(BIN)/pseudocount train examples/messages.csv --text text -o build/messages.model
	$(BIN)/pseudocount evaluate build/messages.model examples/messages-test.csv
	$(BIN)/pseudocount predict build/messages.model examples/inbox.txt --lines --keep text --format table

test: .venv/with-dev
	$(BIN)/pytest -n auto

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ONLY)

.venv/with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
