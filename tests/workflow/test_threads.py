import torch

from recause.devices import products_of


def test_overlapping_products_keep_the_flag_until_the_last_ends(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    products, first, second = torch.backends.mkldnn.matmul, products_of(1e9), products_of(1e9)
    before = products.fp32_precision
    first.__enter__()  # in the order that two threads may take
    second.__enter__()
    first.__exit__(None, None, None)
    during = products.fp32_precision
    second.__exit__(None, None, None)
    assert (during, products.fp32_precision) == ("bf16", before)
