import pandas as pd

from recause.data.log import Log
from recause.planning.overexposure import Repetition, measure_repetition
from recause.planning.users.recovery import FitCheck
from recause.planning.users.suitability import require_plannable


def measure_own_repetition(log: Log, session_gap: float) -> Repetition:
    """The first node on a user's own log. All the others depend on it, so they are left out if it refuses."""
    require_plannable(log)
    return measure_repetition(log, session_gap)


def list_checks(*checks: FitCheck) -> pd.DataFrame:
    return pd.DataFrame([{"model": check.model, "seed": check.seed, **check.measures} for check in checks])
