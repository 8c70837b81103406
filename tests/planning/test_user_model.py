import math

import numpy as np
import pytest
import torch

from recause.data.log import Log, log_rows, vocabulary
from recause.planning.deepfm import DeepFM
from recause.planning.overexposure import Timeline
from recause.planning.recovery import check_fit
from recause.planning.user_model import UserModelConfig, fit_user_model


def plain_repetition(log, decay, gap):
    rows, tags = list(log.rows.itertuples()), [set(own) for own in log.items.tags]
    total = np.zeros(len(rows))
    for user in range(len(log.users)):
        session = []
        for row in sorted((row for row in rows if row.user == user and not math.isnan(row.time)), key=lambda r: r.time):
            if session and row.time - session[-1].time > gap:
                session = []
            for earlier in session:
                ours, theirs = tags[row.item], tags[earlier.item]
                similarity = 1 if row.item == earlier.item else len(ours & theirs) / max(1, len(ours | theirs))
                if similarity:
                    total[row.Index] += math.exp(-max(row.time - earlier.time, 1) / (decay * similarity))
            session.append(row)
    return total


@pytest.mark.parametrize("seed", range(3))
def test_repetition_matches_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    time = np.where(rng.random(300) < 0.1, np.nan, 1.6e9 + rng.integers(3000, size=300))
    tags = [[str(tag) for tag in np.flatnonzero(rng.random(12) < 0.15)] for _ in range(15)]
    rows = log_rows(rng.integers(3, size=300), rng.integers(15, size=300), True, 1, time)
    log = Log(rows=rows, users=vocabulary(range(3)), items=vocabulary(range(15), tags))
    expected = np.column_stack([plain_repetition(log, decay, 90) for decay in (5, 40)])
    np.testing.assert_allclose(Timeline(log, 90).repetition([5, 40]), expected, atol=1e-4)


def test_recovers_what_was_planted(world, user_models):
    causal, plain = (check_fit(model, world.truth, label="", seed=0).measures for model in user_models.values())
    assert causal["sensitivity_rank_correlation"] > 0.6
    assert causal["unendurableness_rank_correlation"] > 0.5
    assert causal["decay_seconds"] == pytest.approx(120, rel=0.25)
    assert causal["interest_correlation"] > plain["interest_correlation"] + 0.03


def test_row_order_is_never_taken_as_time(world):
    timeless = world.log.with_rows(world.log.rows.assign(time=np.nan))
    causal, plain = (fit_user_model(timeless, UserModelConfig(epochs=1), own, 0) for own in (True, False))
    assert causal.fatigue is None
    assert torch.equal(causal.interest, plain.interest)


def test_deepfm_has_every_pairwise_product():
    model = DeepFM(torch.eye(3, dtype=torch.bool), torch.ones(4, 2, dtype=torch.bool), 5, 8)
    fields = torch.cat([*model.users(torch.tensor([2])), *model.items(torch.tensor([1]))])
    vectors = fields[:, :-1]
    expected = fields[:, -1].sum() + (vectors @ vectors.T).triu(1).sum() + model.deep(vectors.flatten())[0]
    torch.testing.assert_close(model.table()[2, 1], expected)
