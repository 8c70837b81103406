"""A report's main tables, for the end of a run."""

from rich import box
from rich.console import Console
from rich.table import Table

from recause.reports.page import Report


def print_report(report: Report, console: Console) -> None:
    leading = [own for own in report.sections if not own.background]
    printable = any(own.findings or any(table.main for table in own.tables) for own in leading)
    for section in leading if printable else report.sections:
        for table in section.tables:
            if table.main:
                shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
                for name in table.cells.columns:
                    numeric = name in table.numeric
                    shown.add_column(name, justify="right" if numeric else "left", overflow="fold")
                for row in table.cells.astype(str).itertuples(index=False):
                    shown.add_row(*row)
                console.print(f"\n{section.title}: {table.caption}", style="bold")
                console.print(shown)
        for finding in filter(None, section.findings):
            console.print(finding)
    for notice in report.notices:
        console.print(f"\n{notice}", style="yellow", soft_wrap=True)
