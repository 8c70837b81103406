"""Cheap models that propose and score candidates for the ranker. Each file here lists its `SIGNALS`."""

from recause.discovery import Registry
from recause.signals.core.signal import Signal

signals = Registry[type[Signal]]("signal", __name__, "SIGNALS")
