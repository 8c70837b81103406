"""A report as data, and as one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from jinja2 import Environment, PackageLoader


@dataclass(frozen=True)
class Table:
    """A captioned table, formatted for reading."""

    caption: str
    cells: pd.DataFrame
    main: bool = False  # printed when the run ends; the others are folded away in the page

    @cached_property
    def numeric(self) -> set[str]:
        """The columns to align on the right."""
        pattern = r"[-+<\d.,e ]*( to [-\d.]+)?"
        return {name for name, cells in self.cells.items() if cells.astype(str).str.fullmatch(pattern).all()}


@dataclass(frozen=True)
class Picture:
    """A captioned PNG."""

    caption: str
    png: bytes

    @property
    def address(self) -> str:
        """The PNG as a data URL, to embed in the page."""
        return f"data:image/png;base64,{b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Section:
    """One part of a report. `findings` are also printed in the terminal; `notes` are only in the page."""

    title: str
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    background: bool = False  # printed only if the run made nothing else


@dataclass(frozen=True)
class Report:
    dataset: str
    sections: list[Section]
    notices: Sequence[str] = ()

    def html(self) -> str:
        templates = Environment(loader=PackageLoader("recause.reports", ""), autoescape=True, trim_blocks=True)
        return templates.get_template("report.html").render(report=self)
