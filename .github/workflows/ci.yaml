name: CI
on:
  push: { branches: [main] }
  pull_request:
  workflow_call:
permissions: { contents: read }
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    strategy:
      matrix: { node: [20, 26] }
    steps:
      - uses: actions/checkout@v5
        # The upgrade test builds the releases from the history.
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v5
        with: { node-version: '${{ matrix.node }}' }
      # Real pods need root, and git reads another user's checkout only when told to.
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: sudo env "PATH=$PATH" .ci/run
  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag muster-operator .
      - run: docker run --rm --read-only muster-operator --version
