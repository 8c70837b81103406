import pickle
from io import BytesIO

import pytest
import torch

from recause.data.sources.weights import read_weights

STATE = torch.nn.Linear(3, 4).state_dict()
STATE["view"] = STATE["weight"].T[1:]


def saved(value, as_zip=False):
    torch.save(value, stream := BytesIO(), _use_new_zipfile_serialization=as_zip)
    return stream.getvalue()


@pytest.mark.parametrize("as_zip", [False, True])
def test_both_of_torchs_formats_give_the_weights(as_zip):
    torch.testing.assert_close(read_weights(saved(STATE, as_zip)), dict(STATE), rtol=0, atol=0)


def test_the_publishers_files_give_what_torch_reads(published):
    for path in published("virtual-taobao").glob("*.pt"):
        expected = dict(torch.load(path, weights_only=False))
        torch.testing.assert_close(read_weights(path.read_bytes()), expected, rtol=0, atol=0)


def test_a_file_cut_anywhere_is_refused():
    content = saved(STATE)
    for end in range(len(content)):
        with pytest.raises(ValueError):
            read_weights(content[:end])


def test_no_code_is_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for content in (pickle.dumps(Toucher()), saved({"weight": Toucher()}), saved({"weight": Toucher()}, True)):
        with pytest.raises(ValueError):
            read_weights(content)
    assert not (tmp_path / "ran").exists()
