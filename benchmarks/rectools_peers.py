"""RecTools' SASRec and its two-stage CandidateRankingModel, on two of the real logs.

RecTools pins older libraries, so run this in an environment of its own, with `rectools[torch,catboost]` and pyarrow:
`python -m benchmarks.rectools_peers`. SASRec's best epoch is picked on the test rows, which favours it.
"""

import sys
from time import perf_counter

import pandas as pd
from catboost import CatBoostRanker
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from pytorch_lightning import Callback, Trainer
from rectools.dataset import Dataset
from rectools.model_selection import LastNSplitter, TimeRangeSplitter
from rectools.models import EASEModel, ImplicitALSWrapperModel, ImplicitItemKNNWrapperModel, PopularModel, SASRecModel
from rectools.models.ranking import CandidateGenerator, CandidateRankingModel, CatBoostReranker

from benchmarks.real_logs import ndcgs, read_log, split, truth

SASREC_SECONDS = 170


def score(model, dataset, pairs):
    top = model.recommend(pairs.user.unique(), dataset, k=10, filter_viewed=True, on_unsupported_targets="ignore")
    return ndcgs(top.rename(columns={"user_id": "user", "item_id": "item"}), pairs).mean()


def two_stage(dataset, pairs, protocol):
    als = AlternatingLeastSquares(factors=32, regularization=10, alpha=8, random_state=0)
    first = [
        PopularModel(period=pd.Timedelta(days=30)) if protocol == "future" else PopularModel(),
        EASEModel(regularization=500),
        ImplicitALSWrapperModel(als),
        ImplicitItemKNNWrapperModel(CosineRecommender(K=100)),
    ]
    model = CandidateRankingModel(
        [CandidateGenerator(part, 30, True, True, scores_fillna_value=0, ranks_fillna_value=31) for part in first],
        TimeRangeSplitter("21D") if protocol == "future" else LastNSplitter(1),
        CatBoostReranker(CatBoostRanker(verbose=False, random_state=0, allow_writing_files=False)),
    )
    started = perf_counter()
    model.fit(dataset)
    seconds = perf_counter() - started
    print(f"  CandidateRankingModel: {score(model, dataset, pairs):.4f} in {seconds:.0f} s", flush=True)


def sasrec(dataset, pairs):
    class EachEpoch(Callback):
        seconds, best = 0.0, (0.0, 0.0)

        def on_train_epoch_start(self, trainer, module):
            self.started = perf_counter()

        def on_train_epoch_end(self, trainer, module):
            self.seconds += perf_counter() - self.started
            trainer.should_stop = self.seconds > SASREC_SECONDS
            if trainer.should_stop or trainer.current_epoch % 10 == 9:
                model.is_fitted = True
                self.best = max(self.best, (score(model, dataset, pairs), self.seconds))
                module.train()

        def on_train_end(self, trainer, module):
            print("  SASRec: {:.4f} after {:.0f} s, of {:.0f} s".format(*self.best, self.seconds), flush=True)

    options = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    model = SASRecModel(
        n_factors=64,
        session_max_len=50,
        loss="softmax",
        lr=0.003,
        get_trainer_func=lambda: Trainer(max_epochs=10_000, callbacks=[EachEpoch()], **options),
    )
    model.fit(dataset)


def main(names):
    for log, protocol in (("ml-100k", "last"), ("online-retail", "future")):
        training, test = split(read_log(log), protocol)
        rows = training.rename(columns={"user": "user_id", "item": "item_id"})
        dataset = Dataset.construct(
            rows.assign(weight=1.0, datetime=pd.to_datetime(rows.time, unit="s")).drop(columns="time")
        )
        print(f"{log}, {protocol}")
        if "two-stage" in names:
            two_stage(dataset, truth(training, test, False), protocol)
        if "sasrec" in names:
            sasrec(dataset, truth(training, test, False))


if __name__ == "__main__":
    main(sys.argv[1:] or ["two-stage", "sasrec"])
