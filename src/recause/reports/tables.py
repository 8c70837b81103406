"""Tidy results laid out for reading. Every cell is text."""

from collections.abc import Mapping, Sequence

import pandas as pd

from recause.reports.page import Table

INFORMED = "recrec-informed"  # the one model that sees more than clicks, and so is shown apart
TWO_STAGE = "auto"  # importing the model would retrain every planner whenever any model changed

_NAMES = {
    "ndcg": "NDCG",
    "map": "MAP",
    "map_paper": "Paper's MAP",
    "recall": "Recall",
    "validation_rmse": "Validation RMSE",
}


def is_ours(name: str) -> bool:
    """Return whether a name is the two-stage model, or a variant of ReCRec or CIRS other than their controls."""
    return name == TWO_STAGE or (name.startswith(("recrec", "cirs")) and "-no-" not in name)


def metric_label(metric: str) -> str:
    """Return a metric's display name, such as NDCG@10 for ndcg_at_10."""
    name, at, cutoff = metric.partition("_at_")
    label = _NAMES.get(name, name.replace("_", " ").capitalize())
    return f"{label}@{cutoff}" if at else label


def number(value: float) -> str:
    """Format a value with three decimals, or three significant digits if it is far from 1. NaN becomes blank."""
    if pd.isna(value):
        return ""
    if 100 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 100 else f"{value:.3g}"


def span(low: float, high: float, digits: int) -> str:
    """Format an interval as "low to high"."""
    return f"{low:.{digits}f} to {high:.{digits}f}"


def ranked(rows: pd.DataFrame, names: str, metrics: Sequence[str], digits: int) -> pd.DataFrame:
    """Tabulate a row for each value of the column `names`, best first by the first metric, with its interval."""
    lead = rows[rows["metric"] == metrics[0]].set_index(names).sort_values("mean", ascending=False)
    means = rows.pivot(index=names, columns="metric", values="mean").loc[lead.index, list(metrics)]
    table = means.map(lambda value: f"{value:.{digits}f}", na_action="ignore").fillna("").rename(columns=metric_label)
    table.insert(1, "95% interval", [span(*ends, digits) for ends in zip(lead["ci_low"], lead["ci_high"], strict=True)])
    return table.rename_axis(index=names.capitalize(), columns=None).reset_index()


def against(pairs: pd.DataFrame, name: str) -> pd.DataFrame:
    """Restate the paired comparisons of `name` as its lead over each rival, smallest first.

    The columns include other, difference, ci_low, ci_high and p_holm.
    """
    ahead, behind = pairs[pairs["first"] == name], pairs[pairs["second"] == name]
    behind = behind.assign(difference=-behind["difference"], ci_low=-behind["ci_high"], ci_high=-behind["ci_low"])
    both = [behind.rename(columns={"first": "other"}), ahead.rename(columns={"second": "other"})]
    return pd.concat(both, ignore_index=True).sort_values("difference")


def leads(pairs: pd.DataFrame, name: str, digits: int) -> pd.DataFrame:
    """Tabulate the lead of `name` over each rival, with its interval and corrected p-value."""
    rows = against(pairs, name)
    return pd.DataFrame(
        {
            "Against": rows["other"],
            "Difference": rows["difference"].map(f"{{:+.{digits}f}}".format),
            "95% interval": [span(*ends, digits) for ends in zip(rows["ci_low"], rows["ci_high"], strict=True)],
            "p (Holm)": ["< 0.001" if p < 0.001 else f"{p:.3f}" for p in rows["p_holm"]],
        }
    )


def verdict(pairs: pd.DataFrame, name: str) -> str:
    """Say in one sentence whom `name` beats and loses to, by the corrected paired test at 5%."""
    rows = against(pairs, name)
    clear = rows["p_holm"] < 0.05
    groups = {
        "loses to": rows[clear & (rows["difference"] < 0)],
        "beats": rows[clear & (rows["difference"] > 0)],
        "cannot be told apart from": rows[~clear],
    }
    clauses = [f"{verb} {', '.join(group['other'])}" for verb, group in groups.items() if len(group)]
    return f"{name} {'; '.join(clauses)}." if clauses else ""


def counts_table(counts: Mapping[str, int], caption: str) -> Table:
    return Table(caption, pd.DataFrame({"What": counts.keys(), "Count": map("{:,}".format, counts.values())}), True)


def counted_seeds(rows: pd.DataFrame) -> str:
    """Return the number of seeds as text, such as "3 seeds"."""
    count = rows["seeds"].iloc[0]
    return "1 seed" if count == 1 else f"{count} seeds"
