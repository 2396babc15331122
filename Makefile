VITEST := npx vitest run --passWithNoTests --project

.PHONY: demo test test-upgrade test-browser chaos e2e bench build

# ARGS='--context NAME' uses a cluster that you have.
demo: build
	@node dist/muster.js demo $(ARGS)

# One project at a time: each but the first starts a cluster.
test: build
	$(VITEST) unit
ifeq ($(shell uname -sm),Linux x86_64)
	$(VITEST) controllers
	$(VITEST) alone
	$(VITEST) standalone
	$(VITEST) chaos
else
	@echo 'Skipped, because the sandbox needs Linux on x86-64: the projects controllers, alone, standalone and chaos.'
endif

# Builds each release from the git history, and holds this build to it.
test-upgrade: build
	npx vitest run --project upgrade

# Drives the page of `muster ui` in Chromium.
test-browser: build
	npx vitest run --project browser
	npx vitest run --project browser-demo

# All of what `make test` runs a seeded share of.
chaos: build
	MUSTER_RUNS=200 $(VITEST) unit properties convergence kube/watch
	MUSTER_CHAOS=all $(VITEST) chaos

e2e: build
	$(VITEST) long
	$(VITEST) e2e
	MUSTER_TEST_RAY_VERSION=oldest $(VITEST) e2e ray-release ray-features
	$(VITEST) install

# ARGS=--help lists the scenarios and options.
bench: build
	@node scripts/run.js bench/main.ts $(ARGS)

build: node_modules/.package-lock.json
	@npm run --silent build

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo 'Muster needs Node.js 20.19 or later, with npm.'; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
