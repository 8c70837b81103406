"""The sections for someone who has to pick a model."""

import pandas as pd

from recause.reports.page import Section
from recause.reports.recommender import exposure_sections
from recause.reports.tables import against, metric_label, span
from recause.serving.recommender import Recommender

_QUESTIONS = {
    "preference": "what each user would like if it were shown",
    "click": "what each user is most likely to click",
    "next": "what each user will take next",
}


def answer(leaderboard: pd.DataFrame, comparisons: pd.DataFrame, recommender: Recommender) -> Section:
    """Say which model to use, and how clearly it leads the runner-up and popularity."""
    best = leaderboard.iloc[0]
    name, protocol = best["model"], best["protocol"]
    rivals = against(comparisons[comparisons["protocol"] == protocol], name)
    sentences = [f"Use {name}. Under {protocol}, its {metric_label(best['metric'])} is {best['mean']:.4f}."]
    for rival in rivals[
        (rivals["other"] == "popularity") | (rivals["difference"].rank(method="first") == 1)
    ].itertuples():
        lead = f"{rival.difference:.4f} (95% interval {span(rival.ci_low, rival.ci_high, 4)})"
        sureness = "is clear" if rival.p_holm < 0.05 else "may be chance among so many pairs"
        sentences.append(f"It leads {rival.other} by {lead}, which {sureness}.")
    if close := list(rivals.loc[rivals["p_holm"] >= 0.05, "other"]):
        sentences.append(f"This log cannot tell it apart from {', '.join(close)}.")
    by = recommender.settings["by"]
    sentences.append(f"The exported model answers by {by}: {_QUESTIONS[by]}.")
    stored = f"{best['dataset']}.recommender"
    note = f"{recommender.settings['model']} was fitted again on the whole log, and is in the catalog as {stored}."
    return Section(
        "Answer",
        [" ".join(sentences)],
        [note + " The best of several models tends to look a little better than it is."],
    )


def underexposed(explainer: Recommender) -> Section:
    """List the items that the most users would like but were never shown."""
    return next(iter(exposure_sections(explainer)), Section("Under-exposed items", ["The log is too small to tell."]))
