"""Keeping a spreadsheet from running a cell of a CSV. A guarded cell has an apostrophe in front."""

import pandas as pd

# Text that only looks guarded gets a further apostrophe, so that it too is read back as it was.
_FORMULA = r"'*\s*(?:=|[-+@][\s\S]*[(|!])"


def could_run(cells: pd.Series) -> pd.Series:
    """Return which cells need a guard. -5 and @name do not."""
    return cells.str.match(_FORMULA)


def guarded(cells: pd.Series) -> pd.Series:
    return cells.mask(runs, "'" + cells) if (runs := could_run(cells)).any() else cells


def unguarded(cells: pd.Series) -> pd.Series:
    return cells.mask(runs, cells.str.slice(1)) if (runs := cells.str.match(f"'{_FORMULA}")).any() else cells
