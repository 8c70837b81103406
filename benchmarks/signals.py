"""What each signal adds: NDCG@10 on the real logs with one left out, and the ranker trained again without it."""

import pandas as pd

from benchmarks.next import fitted, our_ndcgs
from benchmarks.real_logs import available_cases, read_log, split, truth
from recause.ranking.two_stage import Signals, TwoStage
from recause.training.two_stage import fit_rankers, past_of


def main():
    table, ablated = {}, {}
    for case in available_cases():
        model = fitted(case.log, case.protocol, case.with_items, 0)[0]
        pairs = truth(*split(read_log(case.log), case.protocol), case.with_repeats)
        row = table[case.title] = {"nothing": our_ndcgs(model, case, pairs).mean()}
        every = model.two_stage.signals
        for name in every.by_name:
            if (key := (case.log, case.protocol, name)) not in ablated:
                signals = Signals(
                    clock=every.clock,
                    by_name={other: signal for other, signal in every.by_name.items() if other != name},
                )
                ablated[key] = TwoStage(signals=signals, rankers=fit_rankers(signals, past_of(model.log, None, 0)))
            row[name] = our_ndcgs(model.model_copy(update={"two_stage": ablated[key]}), case, pairs).mean()
        print(case.title, {name: round(float(value), 4) for name, value in row.items()}, flush=True)
    print(pd.DataFrame(table).T.round(3).to_string(na_rep=""))
