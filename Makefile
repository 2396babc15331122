VITEST := npx vitest run --passWithNoTests --project

.PHONY: demo test e2e build

demo: build
	@node dist/muster.js demo

# One project at a time: each but the first starts a cluster.
test: build
	$(VITEST) unit
	$(VITEST) controllers
	$(VITEST) pods

e2e: build
	$(VITEST) e2e

build: node_modules/.package-lock.json
	@npm run --silent build

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo 'Muster needs Node.js 20.19 or later. Install with: micromamba install -c conda-forge nodejs'; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund
