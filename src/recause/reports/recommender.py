"""The report on one fitted recommender."""

import pandas as pd

from recause.reports.page import Picture, Report, Section, Table
from recause.reports.tables import counts_table, number, span
from recause.serving.check import CUTOFF
from recause.serving.recommender import Recommender

_TESTS = {
    "holdout": "Randomly exposed rows",
    "logged_weighted": "Held-out clicks, weighted",
    "logged": "Held-out clicks, as logged",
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
    if model.check:
        tables.insert(
            0, Table("what the search tried", model.check.trials.round(4).astype(str).rename(columns=_title), True)
        )
    return Report(name, [_quality(model), *exposure_sections(model), data, Section("Settings", tables=tables)])


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _quality(model: Recommender) -> Section:
    name = model.settings["model"]
    if model.check is None or model.check.comparison.empty:
        return Section("Quality", [f"No clicks were held out, so {name} is not compared with popularity."])
    rows = model.check.comparison
    cells = pd.DataFrame(
        {
            "Test": rows["protocol"].map(_TESTS),
            "Users": rows["users"].map("{:,}".format),
            name: rows["model"].map("{:.4f}".format),
            "Popularity": rows["popularity"].map("{:.4f}".format),
            "Lead, 95% interval": [span(*ends, 4) for ends in zip(rows["ci_low"], rows["ci_high"], strict=True)],
        }
    )
    lead = rows.iloc[0]
    verb = "beats" if lead["ci_low"] > 0 else "loses to" if lead["ci_high"] < 0 else "cannot be told apart from"
    test = "randomly exposed rows" if lead["protocol"] == "holdout" else "held-out clicks, weighted to undo exposure"
    notes = ["These rows neither trained the checked fit nor chose its settings."]
    if lead["protocol"] != "holdout":
        notes.append(
            "Each click is ranked among all of its user's unseen items. The weighted test ranks by preference, and "
            "gives more weight to clicks on rarely shown items. The other ranks by click probability, and also "
            "rewards copying the old system. The model that you get was then fitted on all rows."
        )
    return Section("Quality", [f"On {test}, {name} {verb} popularity."], notes, [Table(f"NDCG@{CUTOFF}", cells, True)])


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
