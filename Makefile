PYTHON ?= python3
BIN := .venv/bin
SCALE ?= 1
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup
LOWEST := build/lowest
EXTRAS := biom dask dna embed plot sql

.PHONY: demo test test-slow lint lowest docs bench calibrate

# Trains, evaluates and predicts on made-up messages.
demo: .venv/with-plot
	mkdir -p build
	$(BIN)/pseudocount train examples/messages.csv --text text -o build/messages.model
	$(BIN)/pseudocount evaluate build/messages.model examples/messages-test.csv
	$(BIN)/pseudocount predict build/messages.model examples/inbox.txt --lines --keep text --format table

test: .venv/with-dev
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m "not slow and not long"

test-slow: .venv/with-dev
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m "slow and not long"

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Follows the README in a fresh clone, and uses each extra from a wheel, all with no compiler.
.PHONY: install-check
install-check: .venv/with-dev
	$(BIN)/pytest tests/install.py

# A command of each kind, on the lowest version of each dependency that pyproject.toml allows.
lowest: .venv/with-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--requirements pyproject.toml $(addprefix --extra ,$(EXTRAS))
	$(BIN)/uv pip install --quiet --python $(LOWEST) pytest openpyxl
	PYTHONPATH=$(CURDIR)/src NUMBA_CACHE_DIR=$(CURDIR)/$(LOWEST)/kernels $(LOWEST)/bin/pytest \
		tests/lowest.py tests/io/test_databases.py tests/io/test_mail.py tests/encoders

# The generated reference, and the output of each example in the manual.
docs: .venv/with-dev
	$(BIN)/python -m docs.generate

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ONLY) --write docs/reference/benchmarks.md

# Stated probabilities against simulation. ONLY picks commands or scenarios; SCALE multiplies the runs.
# Without ONLY, the long tests follow.
calibrate: .venv/with-dev
	$(BIN)/python -m calibration $(ONLY) --scale $(SCALE) --write docs/reference/calibration.md
	$(if $(ONLY),,$(PYTEST) -m long)

.venv/with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	test $* != dev || $(BIN)/pip install --quiet --no-deps lifelines
	touch $@
