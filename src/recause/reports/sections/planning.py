"""The sections on sessions and the user model."""

import pandas as pd

from recause.planning.environment import SIMULATED
from recause.planning.users.recovery import ONLY_CLICKS_ERROR
from recause.reports.page import Picture, Section, Table
from recause.reports.tables import counted_seeds, leads, metric_label, number, ranked, verdict

_CAVEATS = {
    "kuairec-parts": "The log is a sample of KuaiRec's small matrix, and rewards are 0 or 1. These results are not "
    "comparable with the slides'.",
    "taobao-uniform-log": "The log is of uniform random actions. The slides' results come from another log.",
}
_SIMULATED = (
    "These figures are simulated. No true rewards are known for this log, so a sample of its users was drawn from the "
    "same user model that the policies plan with, and they leave by an assumed rule (environment.exit). That favours "
    "cirs, avoid and avoid-adaptive, and the intervals leave out the model's own error. The figures show how each "
    "policy behaves if the model is right. Only a live test can show what real users would do."
)
_ONLY_CLICKS = (
    "The log has only clicks, so each counts as a reward of 1 and a random unclicked item as 0. Rewards at those even "
    "odds are far above a real click rate. cirs, its control and the avoid rules take their interest from ReCRec."
)
_INFORMED = ("cirs", "avoid", "oracle")
_LOOK_AHEAD = (
    "Before each move they ask the exit rule whether an item would end the session. The published agents cannot, nor "
    "can the other policies here or a live system, and much of their lead comes from that."
)
_MODES = {
    "no_repeat": "no item twice",
    "free": "repeats allowed",
    "fixed_length": "no item twice, and the exit rule ignored",
}


def sessions(
    planning: pd.DataFrame,
    planning_comparisons: pd.DataFrame,
    planning_plot: bytes,
    sessions_plot: bytes | None = None,
    user_models: pd.DataFrame | None = None,
) -> Section:
    """Compare the policies in each mode, with the caveats that apply to this environment."""
    simulated = planning["protocol"].iloc[0] == SIMULATED
    who = "the same simulated users" if simulated else "every user"
    section = Section(
        "Simulated sessions" if simulated else "Sessions",
        findings=[_SIMULATED] * simulated,
        pictures=[Picture(f"Every policy plays {who}, with 95% intervals.", planning_plot)],
    )
    if user_models is not None and ONLY_CLICKS_ERROR in user_models:
        section.findings.append(_ONLY_CLICKS)
    if caveat := _CAVEATS.get(planning["environment"].iloc[0]):
        section.findings.append(caveat)
    if sessions_plot:
        caption = (
            "The same users under each policy. A bar is an item: its colour is its main tag, its height the reward, "
            "and a dot marks a repeat. A bubble shows as few colours, or many dots. The number is the session's reward."
        )
        section.pictures.append(Picture(caption, sessions_plot))
    for mode, rows in planning.groupby("mode", sort=False):
        table = ranked(rows, "policy", list(rows["metric"].unique()), 2)
        caption = f"mode {mode} ({_MODES[mode]}), protocol {rows['protocol'].iloc[0]}, mean of {counted_seeds(rows)}"
        main = mode == planning["mode"].iloc[0]
        section.tables.append(Table(caption if main else caption.capitalize(), table, main))
        pairs = planning_comparisons[planning_comparisons["mode"] == mode]
        subject = "cirs" if "cirs" in set(table["Policy"]) else table["Policy"].iloc[0]
        if len(pairs):
            section.tables.append(Table(f"{subject} against each policy, paired ({mode})", leads(pairs, subject, 2)))
        if mode != "fixed_length":
            section.findings.append(
                f"In {'simulated ' * simulated}{mode} reward, {verdict(pairs, subject)}" if len(pairs) else ""
            )
    if informed := [name for name in planning["policy"].unique() if name.startswith(_INFORMED)]:
        section.findings.append(
            f"Informed, and so not comparable with published figures: {', '.join(informed)}. {_LOOK_AHEAD}"
        )
    if not simulated:
        section.notes.append(
            "Rewards come from the true environment; the planners train in a simulator fitted on the log alone. "
            "oracle plays on true rewards, so it is a yardstick and no rival."
        )
    section.notes.append(
        "Coverage is the share of items played to anyone, and its interval is over seeds only. "
        "Concentration is the share of steps with a tag "
        "that dominates the log, and similarity is an item's mean tag overlap with the earlier ones of its session."
    )
    return section


def user_model(user_models: pd.DataFrame, recovery_plot: bytes | None = None) -> Section:
    """Show how well each kind of user model fits, as a mean over seeds."""
    means = user_models.drop(columns="seed").groupby("model", sort=False).mean().rename(columns=metric_label)
    cells = means.map(number).rename_axis("Kind").reset_index()
    section = Section(
        "User model",
        background=True,
        tables=[Table(f"mean of {user_models['seed'].nunique()} seeds", cells, main=True)],
    )
    section.notes.append("The error is on logged rows held out from training.")
    if ONLY_CLICKS_ERROR in user_models:
        section.notes.append(f"{_ONLY_CLICKS} Boredom is learned only from which clicks follow which.")
    if "decay_seconds" not in user_models:
        section.notes.append(
            "This log has no timed sessions to learn boredom from, so only interest is fitted, and cirs takes "
            "sensitivity and unendurableness as 1."
        )
    if recovery_plot:
        section.notes.append("Correlations are with planted values.")
        section.pictures.append(Picture("What the first seed learned. On the line it is exact.", recovery_plot))
    return section
