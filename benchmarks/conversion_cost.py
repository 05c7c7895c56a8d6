"""Measure the time and peak memory of `elmo-hf convert`: conversion_cost.py SOURCE"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "elmo_hf_cli", "convert", sys.argv[1], folder], check=True
    )
    seconds, size = time.perf_counter() - start, Path(folder, "model.safetensors").stat().st_size
peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"{seconds:.1f} s and {peak / 2**20:,.0f} MiB, {peak / size:.2f} times the weights")
