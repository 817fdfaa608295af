PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel-check benchmark

run: .venv/installed
	@if [ "$$(uname)" = Linux ] && [ -z "$$DISPLAY" ]; then \
		folder="results/equivalent_width-$$(date +%Y%m%d-%H%M%S)"; \
		echo "No display, so the sample runs headless. Its results go to $$PWD/$$folder"; \
		$(BIN)/aflakpy run equivalent_width --png -o "$$folder"; \
	else \
		$(BIN)/aflakpy equivalent_width; \
	fi

test: .venv/installed-dev
	@sh scripts/system-packages.sh
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

wheel-check: .venv/installed-dev
	PYTHON=$(PYTHON) UV=$(BIN)/uv sh scripts/check-wheel.sh

benchmark: .venv/installed-dev
	@sh scripts/system-packages.sh
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "aflakpy needs Python 3.11 or later. Try: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-dev: pyproject.toml requirements-dev.txt constraints-dev.txt | $(BIN)/pip
	$(BIN)/pip install --editable '.[all]' -r requirements-dev.txt -c constraints-dev.txt
	@touch $@ .venv/installed
