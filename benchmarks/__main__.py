import subprocess
import sys
from importlib import import_module

ALL = ["next", "signals", "next_large"]
ALL += ["als", "serving", "reading", "metrics", "ppo", "http", "overhead", "runs", "quality", "control", "large"]

if __name__ == "__main__":
    names = sys.argv[1:] or ALL
    if len(names) == 1:
        import_module(f"benchmarks.{names[0]}").main()
    else:  # each in its own process, so that none inherits another's memory or threads
        for name in names:
            print(f"\n== {name}", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
