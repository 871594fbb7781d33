"""Print the benchmark table: `python -m benchmarks [MODULE ...]`."""

import subprocess
import sys

from benchmarks.table import HEADER

MODULES = [
    "sde_targets",
    "sde_cases",
    "sde_rivals",
    "sde_walls",
    "sde_dynamics",
    "sde_inference",
    "sde_many",
    "sde_growth",
    "spikes",
    "spike_data",
    "spike_signals",
    "spike_images",
    "spike_errors",
    "interface",
    "dragging",
    "classroom",
    "memory",
    "random_equations",
    "random_systems",
    "spike_hard_cases",
]

chosen = sys.argv[1:] or MODULES
if not set(chosen) <= set(MODULES):
    sys.exit(f"Choose from {', '.join(MODULES)}.")
sys.stdout.reconfigure(encoding="utf-8")
print(HEADER, flush=True)
for name in chosen:
    # A process for each, so that none inherits another's imports, caches or memory.
    script = f"from benchmarks.{name} import rows\nfor row in rows(): print(row, flush=True)"
    subprocess.run([sys.executable, "-X", "utf8", "-c", script], check=True)
