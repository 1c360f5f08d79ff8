"""Padding, which lets a GPU replay its steps, changes no result. None of this needs a GPU."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch

from tests.helpers import SCHEMAS, awkward_graphs, decorate, examples_of, small_model
from tests.models.test_agreement import CASES, assert_close
from train.data.batch import sparse_matrix
from train.data.loader import Deal, Piece
from train.data.sparse import sum_in_stretches
from train.replay import shape_of

DEAL = Deal.for_training(None, 0, 0)


def collate(model, examples, rows, shapes=None):
    return model.collate(examples, np.array(rows), DEAL._replace(shapes=shapes), torch.from_numpy)


def step(model, inputs):
    model = copy.deepcopy(model)
    outputs = model(inputs)
    outputs.square().sum().backward()
    return outputs, [p.grad for p in model.parameters() if p.requires_grad], model.state_dict()


@pytest.mark.parametrize("case", CASES)
def test_outputs_gradients_and_statistics_are_those_without_padding(case):
    features, k, *settings = CASES[case]
    schema = SCHEMAS[features]
    examples = examples_of(decorate(awkward_graphs(), schema), schema, k, cards=5)
    model = small_model(schema, k, *settings)
    shapes = model.shapes(examples, [np.arange(3, 9)], DEAL)
    for rows in (range(10), [0], [1], [4, 7, 7]):
        padded = collate(model, examples, rows, shapes)
        assert padded.padded
        torch.testing.assert_close(
            step(model, padded), step(model, collate(model, examples, rows)), rtol=1e-7, atol=1e-7
        )


def test_graphs_without_any_edge_can_be_padded():
    schema = SCHEMAS["mixed"]
    examples = examples_of(decorate([nx.empty_graph(5)], schema), schema)
    model = small_model(schema, "n-1")
    padded = collate(model, examples, [0], model.shapes(examples, [np.arange(1)], DEAL))
    assert_close(model(padded), model(collate(model, examples, [0])))


def test_padding_stays_finite_where_the_real_rows_have_no_variance():
    schema = SCHEMAS["bare"]
    examples = examples_of(decorate([nx.cycle_graph(9)], schema), schema, "n")
    model = small_model(schema, "n", "layers=12").float()
    padded = collate(model, examples, [0], model.shapes(examples, [np.arange(1)], DEAL))
    outputs, _, state = step(model, padded)
    assert all(tensor.isfinite().all() for tensor in (outputs, *state.values()))


def test_batches_take_few_shapes_with_little_waste():
    schema, random = SCHEMAS["codes"], np.random.default_rng(0)
    graphs = [nx.gnm_random_graph(n, n + 2, n) for n in random.integers(8, 40, 300).tolist()]
    examples = examples_of(decorate(graphs, schema), schema, cards=4)
    model, batches = small_model(schema, "n-1"), random.integers(300, size=(100, 32))
    shapes = model.shapes(examples, batches[:8], DEAL)
    padded = [collate(model, examples, rows, shapes) for rows in batches]
    plain = [collate(model, examples, rows) for rows in batches]
    nothing = torch.empty(0)
    assert len({shape_of(Piece(inputs, nothing, nothing, True)) for inputs in padded}) <= 6
    sizes = [sum(len(inputs.cards.indices) for inputs in side) for side in (plain, padded)]
    assert sizes[0] < sizes[1] < 1.3 * sizes[0]


def test_large_batches_are_not_padded():
    schema = SCHEMAS["codes"]
    examples = examples_of(decorate(awkward_graphs(), schema), schema, cards=5)
    model = small_model(schema, "n-1", "width=512", "layers=1", "dropout_mask=vertex")
    shapes = model.shapes(examples, [np.arange(10)], DEAL)
    assert collate(model, examples, [9], shapes).padded
    assert not collate(model, examples, [9] * 40, shapes).padded


@pytest.mark.parametrize("seed", range(20))
def test_long_rows_summed_in_stretches(seed):
    random = np.random.default_rng(seed)
    entries = random.integers(1, 3000)
    rows, columns = (
        random.choice(random.integers(8, size=4), entries),
        random.integers(50, size=entries),
    )
    matrix = sparse_matrix(rows, columns, 8, 50, torch.from_numpy)
    dense, values = np.zeros((8, 50)), random.normal(size=(50, 3))
    np.add.at(dense, (rows, columns), 1)
    found = sum_in_stretches(matrix.ptr.int(), matrix.index.int(), torch.from_numpy(values))
    np.testing.assert_allclose(found, dense @ values, atol=1e-9)
