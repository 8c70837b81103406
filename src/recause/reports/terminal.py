"""A report's main tables, for the end of a run."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from recause.reports import page
from recause.reports.page import Report


def _fitting(table: page.Table, width: int) -> pd.DataFrame:
    """Return the cells, less the last numeric columns if they do not fit in `width`. The page has them all."""
    cells = table.cells.astype(str)
    needed = [max([*map(len, column), *map(len, str(name).split())]) + 3 for name, column in cells.items()]
    while (
        len(cells.columns) > 3 and cells.columns[-1] in table.numeric and sum(needed[: len(cells.columns)]) - 3 > width
    ):
        cells = cells.iloc[:, :-1]
    return cells


def print_report(report: Report, console: Console) -> None:
    """Print a report's main tables, findings and notices. Background sections appear only if no others do."""
    leading = [section for section in report.sections if not section.background]
    printable = any(section.findings or any(table.main for table in section.tables) for section in leading)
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
