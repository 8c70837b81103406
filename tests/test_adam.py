import torch

from recause.adam import Adam


def test_matches_torchs_optimizer_with_clipping():
    start = torch.randn(5, 3, generator=torch.Generator().manual_seed(0))
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    adam, reference = Adam([ours], 0.1, (0.6, 0.95)), torch.optim.Adam([theirs], 0.1, (0.6, 0.95))
    for _ in range(10):
        adam.minimize((ours.T**4).sum(), max_norm=2)
        reference.zero_grad()
        (theirs.T**4).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 2)
        reference.step()
    torch.testing.assert_close(ours, theirs)
