import pytest

from recause import RecauseError
from recause.discovery import Registry


def test_two_entries_of_one_name_are_refused(tmp_path, monkeypatch):
    (tmp_path / "twins").mkdir()
    for name in ("__init__", "first", "second"):
        (tmp_path / f"twins/{name}.py").write_text(
            "from types import SimpleNamespace\nALL = [SimpleNamespace(name='a')]"
        )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RecauseError, match=r"twins\.second defines a second model named 'a'"):
        Registry("model", "twins", "ALL")["a"]
