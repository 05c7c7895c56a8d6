#!/usr/bin/env bash
# Builds a manylinux wheel with the C kernels and a pure wheel into dist/, on x86-64 Linux with gcc.
# Then it runs the README's first command from each in a clean environment. Arguments go to pip
# before the wheel is installed, such as the torch to use.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet build auditwheel patchelf
for kind in kernels pure; do  # each from the source distribution, so that nothing is left over
    ELMO_HF_PURE=${kind#kernels} "$work/tools/bin/python" -m build --outdir "$work/$kind" . | grep elmo-hf:
done
rm -rf dist
PATH="$work/tools/bin:$PATH" auditwheel repair --wheel-dir dist "$work"/kernels/*.whl
cp "$work"/pure/* dist

python3 -m venv "$work/clean"
source "$work/clean/bin/activate"
(($# == 0)) || pip install --quiet --no-compile "$@"
first_command=$(sed -n 's/^pip install \. && //p' README.md)
for wheel in "$PWD"/dist/*.whl; do
    pip install --quiet --no-compile "$wheel"
    engine=$([[ $wheel == *manylinux* ]] && echo cpu || echo portable)
    (cd "$work" && eval "$first_command" && elmo-hf env | grep "^engine: $engine")
    pip uninstall --quiet --yes elmo-hf
done
