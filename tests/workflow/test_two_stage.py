"""The model auto in a run."""

import pandas as pd
import pytest

import recause
from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.pipelines.recrec.two_stage_nodes import fit_signals
from recause.ranking.two_stage import Signals
from recause.storage import checksums

SMALL = "timed_world.rows=4000,timed_world.users=200,timed_world.items=200,seeds=1,search.trials=1"


def test_auto_is_stored_tracked_ranked_and_exported(empty, tmp_path):
    output = empty.run("--env", "timed", "--params", f"{SMALL},models=auto+popularity")
    board = empty.table("leaderboard")
    assert board.model[0] == "auto"
    assert board.groupby(["protocol", "metric"]).model.nunique().eq(2).all()
    page = empty.versions("report.html")[-1].read_text()
    assert "takes no search" in page and "answers by next" in output and "models:/recause-timed-recommender/1" in output

    log, held_out = Log.read(empty.versions("timed/log")[-1]), HeldOut.read(empty.versions("timed/held_out")[-1])
    model = recause.load(empty.versions("timed/recommender")[-1])
    assert (model.settings["model"], model.settings["by"], len(model.log.rows)) == ("auto", "next", len(log.rows))

    stored, child = empty.versions("auto/seed_0/signals")[-1], empty.last_runs("timed")[1]["auto seed 0"]
    assert child.data.params["signals"] == ", ".join(Signals.read(stored).by_name)
    assert child.data.metrics.keys() >= {"training/ranker_loss", "check/future/lead_over_trending"}
    assert child.data.metrics["future/ndcg_at_10"] == pytest.approx(board["mean"][0])
    assert "written.timed.auto.seed_0.rankers" in child.data.tags

    # Other test rows give the very same signals.
    items = log.rows.item.mask(pd.Series(log.rows.index.isin(held_out.withheld)), 0)
    fit_signals(log.with_rows(log.rows.assign(item=items)), held_out, seed=0).write(tmp_path / "again")
    assert checksums(tmp_path / "again") == checksums(stored)


def test_auto_is_left_out_under_another_protocol_and_takes_no_settings(empty):
    output = empty.run("--pipelines", "ingest,recrec", "--params", "models=auto")
    assert "Left out auto: It ranks what users take next" in output
    assert "takes no settings" in empty.refuse("--params", "settings.auto.dimension=4")
