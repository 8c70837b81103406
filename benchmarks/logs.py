"""The logs that the benchmarks share. No default was chosen on any of these seeds."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.worlds import Market
from recause.data.sources import sources
from recause.data.sources.files import SourceFiles
from recause.data.world import WorldConfig, generate_world
from recause.evaluation.metrics import ranking_metrics

SMALL = {
    "demo generator, Yahoo!R3's shape": WorldConfig(
        seed=101, users=15_400, items=1000, shown_per_user=28, random_per_user=10
    ),
    "second generator, 12,000 x 3,000": Market(102, 12_000, 3000, 38),
}
MILLION = Market(103, 80_000, 20_000, 34)
TEN_MILLION = Market(114, 500_000, 50_000, 54)


@dataclass
class Case:
    """Ids are numbered from 0 over the users and items that have a click, so that peers can take them as they are."""

    shown: pd.DataFrame
    test: pd.DataFrame

    @classmethod
    def of(cls, shown, random_rows):
        clicked = shown[shown.click]
        places = {name: pd.Index(np.sort(clicked[name].unique())) for name in ("user", "item")}
        tables = []
        for rows in (shown, random_rows):
            rows = pd.DataFrame(
                {
                    **{name: known.get_indexer(rows[name]).astype(np.int32) for name, known in places.items()},
                    "click": rows.click.to_numpy(),
                }
            )
            tables.append(rows[(rows.user >= 0) & (rows.item >= 0)])
        shown, test = tables
        logged = pd.MultiIndex.from_frame(shown.loc[shown.user <= test.user.max(), ["user", "item"]])
        return cls(shown, test[~pd.MultiIndex.from_frame(test[["user", "item"]]).isin(logged)])

    @classmethod
    def generated(cls, world):
        if isinstance(world, Market):
            return cls.of(*world.generate()[:2])
        log, random_rows, _ = generate_world(world)
        return cls.of(log.rows, random_rows.rows)

    @classmethod
    def published(cls, name):
        """None unless RECAUSE_TEST_DATA has it."""
        folder = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), name)
        if not folder.is_dir():
            return None
        log, random_rows = sources[name].read_logs(SourceFiles(folder), sources[name].config())
        return cls.of(log.distinct().rows, random_rows.distinct().rows)

    @property
    def clicks(self):
        return self.shown.loc[self.shown.click, ["user", "item"]]

    def ndcgs(self, scores):
        """Each user's NDCG@5 under `holdout`, from a score for each test row."""
        return ranking_metrics(self.test.user.to_numpy(), self.test.click.to_numpy(), scores, [5])[1]["ndcg_at_5"]

    def ndcg(self, scores):
        return self.ndcgs(scores).mean()
