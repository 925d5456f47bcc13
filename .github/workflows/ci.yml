name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  dev:
    name: ./dev ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # micromamba brings the toolchain. Without a Docker engine in reach, ./dev starts its servers natively.
    # Tests kill those, and --init reaps them.
    container:
      image: debian:12
      options: --init
    strategy:
      fail-fast: false
      matrix:
        command: [lint, test]
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ./dev ${{ matrix.command }}
