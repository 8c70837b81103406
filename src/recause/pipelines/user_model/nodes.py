import pandas as pd

from recause.planning.users.recovery import FitCheck


def list_checks(*checks: FitCheck) -> pd.DataFrame:
    return pd.DataFrame([{"model": check.model, "seed": check.seed, **check.measures} for check in checks])
