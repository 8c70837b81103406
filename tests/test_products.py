import torch

from recause.devices import products_of


def test_large_products_keep_full_precision_and_leave_torch_as_it_was():
    left, right = torch.randn(2, 300, 300, generator=torch.Generator().manual_seed(0))
    with products_of(300**3):
        product = left @ right
    torch.testing.assert_close(product.double(), left.double() @ right.double(), rtol=0, atol=2e-4)
    assert torch.get_float32_matmul_precision() == "highest"
