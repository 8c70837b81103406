"""A report's main tables, for the end of a run."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from recause.reports import page
from recause.reports.page import Report


def _fitting(table: page.Table, width: int) -> pd.DataFrame:
    """Without the last columns of numbers, if the terminal is too narrow for them. The page has them all."""
    cells = table.cells.astype(str)
    needed = [max([*map(len, own), *map(len, str(name).split())]) + 3 for name, own in cells.items()]
    while (
        len(cells.columns) > 3 and cells.columns[-1] in table.numeric and sum(needed[: len(cells.columns)]) - 3 > width
    ):
        cells = cells.iloc[:, :-1]
    return cells


def print_report(report: Report, console: Console) -> None:
    leading = [own for own in report.sections if not own.background]
    printable = any(own.findings or any(table.main for table in own.tables) for own in leading)
    for section in leading if printable else report.sections:
        for table in section.tables:
            if table.main:
                shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
                cells = _fitting(table, console.width)
                for name in cells.columns:
                    numeric = name in table.numeric
                    shown.add_column(
                        name,
                        justify="right" if numeric else "left",
                        overflow="fold",
                        min_width=cells[name].str.len().max() if numeric else None,
                    )
                for row in cells.astype(str).itertuples(index=False):
                    shown.add_row(*row)
                console.print(f"\n{section.title}: {table.caption}", style="bold")
                console.print(shown)
        for finding in filter(None, section.findings):
            console.print(finding)
    for notice in report.notices:
        console.print(f"\n{notice}", style="yellow", soft_wrap=True)
