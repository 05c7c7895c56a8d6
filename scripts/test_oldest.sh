#!/usr/bin/env bash
# Runs the tests on the oldest Python that pyproject.toml allows, with every dependency that has a
# floor pinned to it. That Python must be on the PATH. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work" build' EXIT

python=$(sed -nE 's/^requires-python = ">=([0-9.]+)"/python\1/p' pyproject.toml)
# Each "name>=floor" from [project] on becomes name==floor, so a floor that cannot be met fails.
sed -n '/^\[project\]/,$p' pyproject.toml | grep -oE '"[^" >]+>=[0-9.]+' | sed 's/"//; s/>=/==/' |
    tee "$work/floors.txt"

"$python" -m venv "$work/venv"
source "$work/venv/bin/activate"
pip install --quiet --no-compile uv
uv pip install --quiet --no-cache ".[dev]" --requirement "$work/floors.txt"
elmo-hf env
pytest --numprocesses 2 --dist worksteal "$@"
