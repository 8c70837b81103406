"""The report on one fitted recommender."""

import numpy as np
import pandas as pd

from recause.data.splits import LOGGED
from recause.ranking.ranker import BLEND, LEARNED
from recause.ranking.two_stage import TwoStage
from recause.reports.page import Picture, Report, Section, Table
from recause.reports.tables import counts_table, number, span
from recause.serving.check import CUTOFF
from recause.serving.recommender import Recommender

_FEWEST_FOR_A_VERDICT = 10  # users
_QUESTIONS = {
    "preference": "what each user would like if it were shown.",
    "click": "what each user would click, given how often it is shown.",
    "next": "what each user will take next.",
}
_TESTS = {
    "holdout": "randomly exposed rows",
    "logged_weighted": "held-out clicks, weighted",
    "logged": "held-out clicks",
    "future": "the last tenth",
    "future_repeats": "the same, with repeats",
    "last": "last visits",
    "last_repeats": "the same, with repeats",
    "random": "a random fifth",
}
_BASES = {
    "exposure prior": "Clicks alone fix only preference times exposure. These figures rest on the assumption that "
    "much-clicked items were shown more, so read them as an order. Impressions or random rows would calibrate them.",
    "impressions": "These figures are calibrated on held-out impressions. If the old system chose well whom to show "
    "an item, the others like it somewhat less than this says.",
    "random rows": "These figures are calibrated on randomly exposed rows.",
}


def recommender_report(name: str, model: Recommender, whole: bool) -> Report:
    """Build the report on a recommender: its data and quality, and if `whole`, its exposure and settings too.

    Only the whole report needs figures, which take a second to set up.
    """
    data = Section("Data", tables=[counts_table(model.counts, "what was read")])
    if not whole:
        return Report(name, [data, _quality(model)])
    settings = pd.DataFrame({"Setting": model.settings.keys(), "Value": map(str, model.settings.values())})
    tables = [Table("Every setting", settings)]
    if model.check and len(model.check.trials):
        tables.insert(
            0, Table("what the search tried", model.check.trials.round(4).astype(str).rename(columns=_title), True)
        )
    return Report(name, [_quality(model), *exposure_sections(model), data, Section("Settings", tables=tables)])


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _quality(model: Recommender) -> Section:
    """Say which question the lists answer, and how each answer did against its rivals on held-out rows."""
    by = model.settings["by"]
    section = Section("Quality", [f"The lists are by {by}: {_QUESTIONS[by]}"])
    if model.two_stage:
        section.findings.extend(_rankers_used(model.two_stage))
    if model.check is None or model.check.comparison.empty:
        section.findings.append(
            f"No clicks were held out, so {model.settings['model']} is not compared with popularity."
        )
        return section
    rows = model.check.comparison
    cells = pd.DataFrame(
        {
            "By": rows["by"],
            "Test": rows["protocol"].map(_TESTS),
            "Users": rows["users"].map("{:,}".format),
            "Ours": rows["model"].map("{:.4f}".format),
            "Rival": rows["rival"],
            "Theirs": rows["rival_ndcg"].map("{:.4f}".format),
            "Lead, 95% interval": [span(*ends, 3) for ends in zip(rows["ci_low"], rows["ci_high"], strict=True)],
        }
    )
    section.tables.append(Table(f"NDCG@{CUTOFF}", cells, True))
    if len(answers := rows[rows["by"] == by]):
        answers = answers[answers["protocol"] == answers["protocol"].iloc[0]]
        verbs = np.select(
            [answers["ci_low"] > 0, answers["ci_high"] < 0], ["beats", "loses to"], "cannot be told apart from"
        )
        clauses = "; ".join(f"{verb} {', '.join(names)}" for verb, names in answers["rival"].groupby(verbs))
        subject = "the ranker" if by == "next" else model.settings["model"]
        verdict = f"On {_TESTS[answers['protocol'].iloc[0]]}, {subject} {clauses}."
        if (users := answers["users"].min()) < _FEWEST_FOR_A_VERDICT:
            verdict = f"Too few users were held out ({users}) to say how {subject} compares with popularity."
        section.findings.insert(1, verdict)
    section.notes.append(
        "These rows neither trained the checked fit nor chose its settings. "
        "The model that you get was then fitted on all rows."
    )
    if rows["protocol"].isin(LOGGED).any():
        section.notes.append(
            "Each held-out click is ranked among all of its user's unseen items. The weighted test gives more weight "
            "to clicks on rarely shown items. The others also reward copying the old system."
        )
    return section


def _rankers_used(two_stage: TwoStage) -> list[str]:
    rankers, has_repeats = two_stage.rankers, "repeats" in two_stage.signals.by_name
    lines = [f"Its signals are {', '.join(two_stage.signals.by_name)}."]
    for lists, ranker in [("lists of unseen items", rankers.unseen), ("lists with seen items", rankers.with_seen)][
        : 1 + has_repeats
    ]:
        if ranker.name == BLEND:
            return [*lines, "The log is too small to train a ranker, so next is a fixed blend of them."]
        if ranker.name != LEARNED:
            lines.append(f"The ranker did not beat {ranker.name}, so next uses {ranker.name} for {lists}.")
    return lines


def exposure_sections(model: Recommender) -> list[Section]:
    """Return the section on under-exposed items, or an empty list if the model does not reason about exposure."""
    if model.basis is None:
        return []
    items = model.underexposed_items(15)
    cells = pd.DataFrame(
        {
            "Item": items["item"].astype(str),
            "Clicks": items["clicks"].map("{:,}".format),
            "Mean preference": items["preference"].map(number),
            "Mean exposure": items["exposure"].map(number),
            "Would like it, never shown": items["missed_users"].map("{:,.0f}".format),
        }
    )
    caption = f"the items missed by the most of {len(model.users):,} users, as {model.settings['model']} sees it"
    section = Section(
        "Under-exposed items", [_BASES[model.basis]], tables=[Table(caption, cells, True)], background=True
    )
    if model.check and model.check.reliability is not None:
        from recause.reports.figures.preference import reliability_figure

        caption = f"Reliability on {model.basis} that the calibration did not use. On the line, preference is exact."
        section.pictures.append(Picture(caption, reliability_figure(model.check.reliability)))
    return [section]
