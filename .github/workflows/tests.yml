# This workflow has never been run: the project has only had x86-64 Linux machines without a GPU.
name: Tests
on: [push, pull_request]

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install ".[dev]"
      - run: elmo-hf env
      - run: pytest --numprocesses 2 --dist worksteal

  wheels:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build_wheels.sh torch --index-url https://download.pytorch.org/whl/cpu
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist
