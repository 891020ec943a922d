name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The runner has Chrome, which the test of the site finds on PATH.
      - run: make test

  leaderboard:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install .
      - run: opsbench leaderboard --check --site site
      - name: Simulate a sample of the results again
        if: github.event_name != 'schedule'
        run: opsbench verify --sample 20
      - name: Simulate the results that changed
        if: github.event_name == 'pull_request'
        shell: bash
        run: |
          git diff --name-only --no-renames --diff-filter=d -z HEAD^1 HEAD -- ':(glob)leaderboard/results/*/*.json' |
            xargs -0 --no-run-if-empty opsbench verify
      - name: Simulate every result again
        if: github.event_name == 'schedule'
        run: opsbench verify
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site
