import numpy as np
import pandas as pd
import pytest

from recause.data.user_log import ids
from recause.errors import RecauseError

NAMES = ["007", "7", "a", "A", "a ", "a\0b", "é", "e\u0301", "\uffff", "😀", "NULL", "x" * 40, "x" * 41, "'; drop"]


@pytest.fixture(params=["few rows", "many rows"])
def index_ids(request, monkeypatch):
    if request.param == "many rows":
        monkeypatch.setattr(ids, "_is_scattered_text", lambda _: True)
    return ids.index_ids


def test_text_is_indexed_exactly_and_in_sorted_order(index_ids):
    parts = np.random.default_rng(0).choice(np.array(NAMES, dtype=object), (3, 100_000))
    column = pd.concat([pd.Series(part, dtype="str", name="user") for part in parts]).iloc[5:]
    index, distinct = index_ids(column)
    assert (distinct.dtype, distinct.name, index.dtype) == ("str", None, np.int32)
    assert distinct.tolist() == sorted(NAMES)
    assert distinct[index].tolist() == column.tolist()


def test_a_blank_id_is_named_by_its_row(index_ids):
    with pytest.raises(RecauseError, match="'user', row 1: expected an id"):
        index_ids(pd.Series(["a", " ", "b"], name="user"))
