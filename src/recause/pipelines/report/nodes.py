from collections.abc import Sequence
from typing import Any

from recause.reports.page import Report
from recause.reports.sections import build_sections


def write_report(*results: Any, dataset: str, parts: list[str], notices: Sequence[str]) -> Report:
    return Report(dataset, build_sections(dict(zip(parts, results, strict=True))), notices)
