name: CI
on:
  push: { branches: [main] }
  pull_request:
  workflow_call:
permissions: { contents: read }
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix: { node: [20, 26] }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: '${{ matrix.node }}' }
      - uses: mamba-org/setup-micromamba@v2
      # Real pods need root.
      - run: sudo env "PATH=$PATH" .ci/run
  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag muster-operator .
      - run: docker run --rm --read-only muster-operator --version
