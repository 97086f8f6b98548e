BIN := .venv/bin

.PHONY: test test-slow test-examples test-cluster test-install test-deployment lint benchmark setup bytecode gpu

# Three workers keep two cores busy, as some tests wait for frozen processes to be noticed.
test: bytecode
	$(BIN)/python -m pytest -q -n 3 --dist worksteal

test-slow: bytecode
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m "slow and not cluster and not install"

test-examples: bytecode
	$(BIN)/python -m pytest -q -m examples

test-cluster: bytecode
	$(BIN)/python -m pytest -q -n 2 --dist loadfile -m cluster

test-install: setup
	$(BIN)/python -m pytest -q -n 2 -m install

test-deployment: bytecode
	$(BIN)/python -m pytest -q -n 3 --dist loadfile -m "(cluster or install) and not slow"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmark: setup
	for name in speed capacity scale solvers actors; do $(BIN)/python benchmarks/$$name.py || exit; done

setup:
	@python3 programs/bootstrap.py

# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the source again.
bytecode: setup
	@$(BIN)/python -m compileall -q agents analysis envs models programs store

gpu:
	@python3 programs/bootstrap.py gpu
