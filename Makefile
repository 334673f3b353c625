PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install constraints

demo: .venv/installed
	$(BIN)/assaycast demo

test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

constraints:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install -q -e '.[dev]'
	echo '# The versions that the tests ran on. Renew with `make constraints`.' > constraints.txt
	.venv-newest/bin/python -m pip freeze --exclude-editable >> constraints.txt
	rm -r .venv-newest
