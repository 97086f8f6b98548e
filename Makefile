BIN := .venv/bin

.PHONY: test test-slow test-cluster test-install lint benchmark setup gpu

test: setup
	$(BIN)/python -m pytest -q -n 2 --dist worksteal

test-slow: setup
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m "slow and not cluster and not install"

test-cluster: setup
	$(BIN)/python -m pytest -q -n 2 --dist loadfile -m cluster

test-install: setup
	$(BIN)/python -m pytest -q -n 2 -m install

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmark: setup
	for name in speed capacity scale solvers actors; do $(BIN)/python benchmarks/$$name.py || exit; done

setup:
	@python3 programs/bootstrap.py

gpu:
	@python3 programs/bootstrap.py gpu
