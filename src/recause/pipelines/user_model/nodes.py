import pandas as pd

from recause.data.log import Log
from recause.planning.overexposure import Repetition, measure_repetition
from recause.planning.users.interest import InterestSettings, choose_interest
from recause.planning.users.recovery import FitCheck
from recause.planning.users.user_log import has_only_clicks, require_plannable


def measure_user_log_repetition(log: Log, session_gap: float) -> Repetition:
    """Measure repetition in a user's log, after checking that the log suits planning.

    All its user models depend on this node, so they are left out if it refuses.
    """
    require_plannable(log)
    return measure_repetition(log, session_gap)


def choose_if_needed(log: Log, _: Repetition, *, asked: bool) -> InterestSettings:
    """Search the interest model's settings if `asked`, or if the log has only clicks.

    It takes the repetition only so as to be left out with it.
    """
    return choose_interest(log) if asked or has_only_clicks(log) else InterestSettings(config=None)


def list_checks(*checks: FitCheck) -> pd.DataFrame:
    """Tabulate the measures of fit, with a row for each user model and seed."""
    return pd.DataFrame([{"model": check.model, "seed": check.seed, **check.measures} for check in checks])
