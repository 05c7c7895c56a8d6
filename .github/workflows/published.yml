# This workflow has never been run, and neither has any published model.
name: Published models
on:
  schedule:
    - cron: "17 4 1 * *"  # monthly, since each run downloads every model
  workflow_dispatch:

permissions:
  contents: read

jobs:
  verify:
    strategy:
      fail-fast: false
      matrix:
        models: [manylangs, not manylangs]
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install ".[dev]"
      - run: pytest -m published -k "${{ matrix.models }}" -rA tests/test_published.py
