PYTHON ?= python3
BIN := .venv/bin
NODE_BIN := node_modules/.bin

.PHONY: demo test test-firefox lint lint-dashboard format vendor build/vendor install constraints

demo: .venv/installed
	$(BIN)/assaycast demo

test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal -q

test-firefox: .venv/installed-dev
	DASHBOARD_BROWSER=firefox-esr $(BIN)/pytest -q tests/dashboard

lint: .venv/installed-dev lint-dashboard
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Only this target, `format` and `vendor` need Node.
lint-dashboard: .venv/installed-dev node_modules/installed build/vendor
	diff -r build/vendor app/dashboard/vendor
	$(NODE_BIN)/biome ci --error-on-warnings
	$(BIN)/python -c 'import json; from app.api.application import build_api; from app.config import Config; \
		print(json.dumps(build_api(Config(database_url="sqlite:///build/unused.db")).openapi()))' > build/openapi.json
	$(NODE_BIN)/openapi-typescript build/openapi.json --output build/openapi.d.ts
	$(NODE_BIN)/tsc

format: .venv/installed-dev node_modules/installed
	$(BIN)/ruff format .
	$(NODE_BIN)/biome check --write

# The libraries that the dashboard ships, as the packages pinned in package.json have them.
build/vendor: node_modules/installed
	rm -rf $@ && mkdir -p $@/preact $@/htm
	cp $(addprefix node_modules/preact/,LICENSE dist/preact.mjs hooks/dist/hooks.mjs) $@/preact
	cp $(addprefix node_modules/htm/,LICENSE dist/htm.mjs) $@/htm
	for name in preact htm; do node -p "require('./node_modules/$$name/package.json').version" > $@/$$name/VERSION; done

vendor: build/vendor
	rm -rf app/dashboard/vendor && cp -r build/vendor app/dashboard/vendor

node_modules/installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@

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
