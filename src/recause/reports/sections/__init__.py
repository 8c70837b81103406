"""The report's sections. Each is built if the run made all the results that it takes."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from recause.reports.page import Section
from recause.reports.sections import answer, planning, preference, studies

# A builder's arguments are named after the catalog entries that it takes.
_BUILDERS: list[Callable[..., Section]] = [
    answer.answer,
    preference.ranking,
    answer.underexposed,
    planning.sessions,
    planning.user_model,
    *studies.SECTIONS,
    preference.settings,
    preference.data,
]
PARTS = [name for builder in _BUILDERS for name in signature(builder).parameters]


def build_sections(results: Mapping[str, Any]) -> list[Section]:
    """Build each section whose required arguments are in `results`, which is keyed by catalog entry."""
    sections = []
    for builder in _BUILDERS:
        wanted = signature(builder).parameters
        given = {name: results[name] for name in wanted if name in results}
        if given and all(
            name in given or parameter.default is not Parameter.empty for name, parameter in wanted.items()
        ):
            sections.append(builder(**given))
    return sections
