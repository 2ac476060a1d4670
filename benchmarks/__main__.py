"""Every speed figure in one run: `python -m benchmarks [NAME ...]`. Each benchmark gets a fresh process."""

import subprocess
import sys

SPEED = ("elm", "knn", "filter", "locate", "ingest", "history")

failed = []
for name in sys.argv[1:] or SPEED:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
