VITEST := npx vitest run --passWithNoTests --project

.PHONY: demo test test-upgrade test-browser chaos e2e bench build can-run-pods

demo: can-run-pods
	@$(MAKE) --no-print-directory build
	@node dist/muster.js demo

# One project at a time: each but the first starts a cluster.
test: build
	$(VITEST) unit
	$(VITEST) controllers
	$(VITEST) alone
	$(VITEST) standalone
	$(VITEST) chaos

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
	MUSTER_TEST_RAY_VERSION=oldest $(VITEST) e2e ray-release
	$(VITEST) install

# ARGS=--help lists the scenarios and options.
bench: build
	@node scripts/run.js bench/main.ts $(ARGS)

build: node_modules/.package-lock.json
	@npm run --silent build

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo 'Muster needs Node.js 20.19 or later. Install with: micromamba install -c conda-forge nodejs'; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# The gist of the check in `muster demo`, made here so that not even npm downloads anything in vain.
can-run-pods:
	@if [ "$$(uname -sm)" != 'Linux x86_64' ]; then why='this is not Linux on x86-64'; \
	elif [ "$$(id -u)" != 0 ]; then why='you are not root'; \
	elif command -v unshare >/dev/null && ! unshare --net --mount --pid --fork --mount-proc true 2>/dev/null; \
	then why='namespaces are not available'; \
	else exit 0; fi; \
	echo "The sandbox cannot run pods here: $$why. Run the demo on a cluster that you have, such as kind:"; \
	echo; echo '  npm ci && npx muster demo --context NAME'; echo; exit 1
