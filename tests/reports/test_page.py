import numpy as np
import pandas as pd

from recause.evaluation.intervals import compare_pairs
from recause.reports.page import Report, Section, Table
from recause.reports.tables import leads, verdict


def test_text_stays_text():
    text = "<script>alert(1)</script>"
    html = Report(text, [Section(text, [text], [text], [Table(text, pd.DataFrame({text: [text]}))])], [text]).html()
    assert "<script>" not in html
    assert html.count("&lt;script&gt;") == 10


def test_a_loss_is_reported_as_plainly_as_a_win():
    noise = np.random.default_rng(0).normal(size=(4, 1, 200))
    pairs = compare_pairs({"mf": noise[0] + 2, "recrec-i": noise[1], "wmf": noise[1], "popularity": noise[3] - 2})
    assert verdict(pairs, "recrec-i") == "recrec-i loses to mf; beats popularity; cannot be told apart from wmf."
    lead = leads(pairs, "recrec-i", 0).set_index("Against").loc["mf"]
    assert (lead["Difference"], lead["95% interval"]) == ("-2", "-2 to -2")
