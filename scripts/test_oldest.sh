#!/usr/bin/env bash
# Runs the tests on the oldest Python, torch and Transformers that pyproject.toml allows. That Python
# must be on the PATH. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work" build' EXIT

oldest() { sed -nE "s/^ *\"?$1 ?=? ?\"?>=([0-9.]+).*/\1/p" pyproject.toml; }
"python$(oldest requires-python)" -m venv "$work/venv"
source "$work/venv/bin/activate"
pip install --quiet --no-compile ".[dev]" "torch==$(oldest torch)" "transformers==$(oldest transformers)"
elmo-hf env
pytest --numprocesses 2 --dist loadfile "$@"
