import sys
from importlib import import_module

for name in sys.argv[1:] or ["als", "ppo"]:
    import_module(f"benchmarks.{name}").main()
