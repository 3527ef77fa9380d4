name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # .ci/run says which jobs there are, and what each does.
  list:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      jobs: ${{ steps.list.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: list
        shell: bash
        run: |
          names=$(.ci/run --list | jq --raw-input --null-input --compact-output '[inputs]')
          echo "jobs=$names" >>"$GITHUB_OUTPUT"

  checks:
    name: ${{ matrix.job }}
    needs: list
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.list.outputs.jobs) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.job }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gcguard
          key: tools-${{ matrix.job }}-${{ hashFiles('.ci/run', 'scripts/test', 'scripts/tools.sh') }}
      # The runner comes with conda. The jobs need root, and git must then trust a checkout that is not root's.
      - env:
          JOB: ${{ matrix.job }}
        run: |
          sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
          sudo env "PATH=$PATH" "HOME=$HOME" .ci/run "$JOB"
      - name: Hand back what root has written, so that it can be cached
        run: sudo chown --recursive --no-dereference "$USER" . ~/.cargo ~/.cache

  # Apart from .ci/run, since its answer changes with no commit.
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          source scripts/tools.sh
          "$(from_conda cargo-deny)/cargo-deny" check advisories
