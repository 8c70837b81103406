import numpy as np
import pytest

from recause.data.log import Log, log_rows, tag_matrix, vocabulary
from recause.errors import RecauseError


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (log_rows([0, 2], [0, 0], True, 1), "Row 2 .* user is not in the vocabulary"),
        (log_rows([0], [-1], True, 1), "item is not in the vocabulary"),
        (log_rows([0], [0], True, np.nan), "reward is not a finite"),
        (log_rows([0], [0], True, 1, np.inf), "time is infinite"),
        (log_rows([0], [0], True, 1).drop(columns="time"), "needs the columns"),
    ],
)
def test_invalid_rows_are_refused(rows, message):
    with pytest.raises(RecauseError, match=message):
        Log(rows=rows, users=vocabulary(["a", "b"]), items=vocabulary(["x"]))


def test_items_may_have_no_tag_or_many():
    names = vocabulary(["a", "b", "c"], [[], ["0"], ["7", "0"]])
    assert tag_matrix(names).tolist() == [[False, False], [True, False], [True, True]]
    assert tag_matrix(vocabulary(["a"])).shape == (1, 0)
