import pytest


@pytest.fixture
def ranx(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling ranx takes a minute
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    import ranx

    return ranx
