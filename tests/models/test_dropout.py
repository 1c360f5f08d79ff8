import pytest
import torch

from train.models.dropout import dropout


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(probability):
    torch.manual_seed(0)
    rows = torch.ones(40_001, 7, requires_grad=True)
    dropped = dropout(rows, probability, training=True)
    assert ((dropped == 0).float().mean(dim=0) - probability).abs().max() < 0.01
    assert dropped.max().item() == pytest.approx(1 / (1 - probability), rel=1e-3)
    dropped.sum().backward()
    assert torch.equal(rows.grad, dropped)
    assert torch.equal(dropout(rows, probability, training=False), rows)
