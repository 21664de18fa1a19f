---
name: Test

"on":
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: make test on Kueue ${{ matrix.kueue || 'as the lab pins it' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The lab's default, which is the oldest supported, and the default of kueue_chart_version.
        kueue: ["", "0.19.4"]
    env:
      KUEUE_LAB_VERSION: ${{ matrix.kueue }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # Only what is slow to make: the programs built from Go, and the manifests generated from them.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/gatehouse-kueue/etcd-*
            ~/.cache/gatehouse-kueue/kueue-*
            ~/.cache/gatehouse-kueue/kwok-*
          key: lab-${{ runner.arch }}-${{ matrix.kueue }}-${{ hashFiles('lab/setup/*.py') }}

      - run: make test
