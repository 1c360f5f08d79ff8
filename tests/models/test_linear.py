"""Products through oneDNN give torch's own results, on any processor."""

from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional

from tests.helpers import SCHEMAS, awkward_graphs, decorate, examples_of, small_model
from tests.models.test_padding import collate, step
from train.models import linear


@pytest.mark.parametrize("rows", [1, 7, 3001])
@pytest.mark.parametrize("with_bias", [False, True])
def test_values_and_gradients_are_those_of_a_product(rows, with_bias):
    torch.manual_seed(rows)
    shapes = [(rows, 37), (50, 37), (50,)][: 2 + with_bias]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    upstream = torch.randn(rows, 50)

    def results(product):
        output = product(*[*inputs, None][:3])
        return output, torch.autograd.grad(output, inputs, upstream)

    expected = results(functional.linear)
    torch.testing.assert_close(results(linear.as_convolution), expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("backbone", ["gin", "gcn", "pna"])
def test_a_model_computes_the_same(monkeypatch, backbone, training):
    schema = SCHEMAS["mixed"]
    examples = examples_of(decorate(awkward_graphs(large=False), schema), schema, cards=5)
    model = small_model(schema, "n-1", f"backbone={backbone}").float().train(training)
    inputs = collate(model, examples, range(8))
    expected = step(model, inputs)
    monkeypatch.setattr(linear, "_LARGE_WITH_GRADIENTS", 1)
    monkeypatch.setattr(linear, "_prefers_onednn", lambda: True)
    monkeypatch.setattr(linear, "functional", SimpleNamespace(conv2d=functional.conv2d))
    torch.testing.assert_close(step(model, inputs), expected, rtol=1e-3, atol=1e-3)
