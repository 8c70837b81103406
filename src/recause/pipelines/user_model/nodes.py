import pandas as pd

from recause.data.log import Log
from recause.planning.overexposure import Repetition, measure_repetition
from recause.planning.users.interest import InterestSettings, choose_interest
from recause.planning.users.recovery import FitCheck
from recause.planning.users.user_log import has_only_clicks, require_plannable


def measure_user_log_repetition(log: Log, session_gap: float) -> Repetition:
    """All user models of a user's own log depend on it, so they are left out if it refuses."""
    require_plannable(log)
    return measure_repetition(log, session_gap)


def choose_if_needed(log: Log, _: Repetition, *, asked: bool) -> InterestSettings:
    """It takes the repetition so as to be left out with it."""
    return choose_interest(log) if asked or has_only_clicks(log) else InterestSettings(config=None)


def list_checks(*checks: FitCheck) -> pd.DataFrame:
    return pd.DataFrame([{"model": check.model, "seed": check.seed, **check.measures} for check in checks])
