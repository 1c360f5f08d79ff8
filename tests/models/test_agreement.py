"""Shared computation, unshared computation and PyG's own layers agree in float64."""

import copy
import math

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data

from benchmarks.pyg_model import Cards, PygModel
from pipeline.schema import Features, Schema
from tests.helpers import (
    SCHEMAS,
    awkward_graphs,
    decorate,
    examples_of,
    run,
    small_model,
    vertex_sets,
)
from train.data.loader import Deal
from train.models.encoder import FeatureEncoder
from train.models.reconstruction_gnn import mean_log_degree

# Evaluation then applies the last linear map after the readout.
AFFINE_END = ("residual=false", "last_activation=false", "readout=mean")
CASES = {
    "gin": ("codes", "n-1"),
    "gin-ogb": ("codes", "n-2", *AFFINE_END, "phi_layers=0"),
    "gin-continuous": ("mixed", "half", "jumping_knowledge=sum"),
    "gin-0": ("bare", "n-1", "gin.learn_epsilon=false", "jumping_knowledge=concat", "readout=sum"),
    "gin-two-readouts": ("codes", "n-1", "readout=mean_and_sum", "jumping_knowledge=concat"),
    "gin-mean": ("codes", "n-3", "gin.aggregation=mean"),
    "gin-max-one-layer": ("mixed", "n-1", "gin.aggregation=max", "gin.mlp_layers=1"),
    "gin-plain": ("codes", "n", "rho_layers=0"),
    "gin-joined": ("codes", "3", "join_graph=true"),
    "gin-scaled-sum": ("codes", "n-1", "pooling=scaled_sum", "join_graph=true"),
    "gcn": ("codes", "n-1", "backbone=gcn", "jumping_knowledge=concat"),
    "gcn-bare": ("bare", "n-2", "backbone=gcn", *AFFINE_END),
    "pna": ("codes", "n-1", "backbone=pna", "jumping_knowledge=concat"),
    "pna-continuous": ("mixed", "half", "backbone=pna"),
    "pna-bare": ("bare", "n-1", "backbone=pna", *AFFINE_END),
}


def card_as_data(graph, kept, schema):
    card = nx.convert_node_labels_to_integers(graph.subgraph(kept), ordering="sorted").to_directed()
    vertices, edges = [card.nodes[v] for v in sorted(card)], list(card.edges.values())

    def stack(items, key, width, dtype):
        return torch.tensor([data[key] for data in items], dtype=dtype).view(len(items), width)

    return Data(
        x=stack(vertices, "codes", len(schema.vertex.categories), torch.long),
        vertex_values=stack(vertices, "values", schema.vertex.values, torch.double),
        edge_index=torch.tensor(list(card.edges), dtype=torch.long).view(-1, 2).T,
        edge_attr=stack(edges, "codes", len(schema.edge.categories), torch.long),
        edge_values=stack(edges, "values", schema.edge.values, torch.double),
    )


def as_pyg_state(model, get):
    """The reference's state, from `get(tensor)` of each of the model's tensors. The map is
    linear and one-to-one, so it translates gradients as it does weights."""
    state = {}

    def put_module(name, module):
        state.update({f"{name}.{k}": get(t) for k, t in module.state_dict(keep_vars=True).items()})

    def put_encoder(name, encoder):
        if encoder.table is not None:
            for i, rows in enumerate(get(encoder.table).tensor_split(encoder.offsets[1:])):
                state[f"{name}.embeddings.{i}.weight"] = rows
        if encoder.linear is not None:
            put_module(f"{name}.linear", encoder.linear)
        if encoder.constant is not None:
            state[f"{name}.constant"] = get(encoder.constant)

    put_encoder("encoder", model.backbone.encoder)
    put_module("norms", model.backbone.norms)
    for name in ("phi", "rho", "output"):
        put_module(name, getattr(model.deep_sets, name))
    for i, conv in enumerate(model.backbone.convs):
        name = f"convs.{i}"
        if conv.edge_encoder is not None:
            put_encoder(f"edge_encoders.{i}", conv.edge_encoder)
        if model.config.backbone == "gin":
            state[f"{name}.eps"] = get(conv.epsilon)
            mlp = (
                {0: conv.hidden, 1: conv.norm, 3: conv.output} if conv.hidden else {0: conv.output}
            )
            for position, module in mlp.items():
                put_module(f"{name}.nn.{position}", module)
        elif model.config.backbone == "gcn" and conv.root is None:
            put_module(f"{name}.lin", conv.linear)
        elif model.config.backbone == "gcn":
            put_module(f"{name}.linear", conv.linear)
            state[f"{name}.root"] = get(conv.root)
        else:
            put_module(f"{name}.lin", conv.mix)
            state.update({f"{name}.{key}": tensor for key, tensor in pna_state(conv, get)})
    return state


def pna_state(conv, get):
    towers, part, _ = conv.own_weight.shape
    yield "aggr_module.avg_deg_log", get(conv.mean_log_degree)
    for t in range(towers):
        columns = slice(t * part, (t + 1) * part)
        pre = [get(conv.target_weight)[t], get(conv.source_weight)[t]]
        pre += [] if conv.edge_weight is None else [get(conv.edge_weight)[:, columns]]
        post = [get(conv.own_weight)[t], *get(conv.update_weight)[t].split(part, dim=1)]
        yield f"pre_nns.{t}.0.weight", torch.cat(pre).T
        yield f"pre_nns.{t}.0.bias", get(conv.message_bias)[columns]
        yield f"post_nns.{t}.0.weight", torch.cat(post).T
        yield f"post_nns.{t}.0.bias", get(conv.update_bias)[columns]


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("dropout_mask", ["class", "vertex"], ids=["shared", "unshared"])
@pytest.mark.parametrize("case", CASES)
def test_outputs_gradients_and_statistics_match_pyg(case, dropout_mask):
    features, k, *settings = CASES[case]
    schema = SCHEMAS[features]
    graphs = decorate(awkward_graphs(), schema)
    examples = examples_of(graphs, schema, k, cards=5)
    model = small_model(schema, k, f"dropout_mask={dropout_mask}", *settings)

    hands = []
    for row, graph in enumerate(graphs):
        hands.append((graph, vertex_sets(examples.deck, row)))
        hands += [(graph, [tuple(graph)])] * model.config.join_graph
    cards = Batch.from_data_list(
        [card_as_data(g, kept, schema) for g, hand in hands for kept in hand]
    )
    owner = torch.tensor([i for i, (_, hand) in enumerate(hands) for _ in hand])
    multiplier = None
    if model.config.pooling == "scaled_sum":
        multiplier = torch.tensor([math.comb(len(g), len(hand[0])) for g, hand in hands])
    histogram = cards.edge_index[1].bincount(minlength=cards.num_nodes).bincount()
    reference = PygModel(model.config, schema, 2, histogram).double()
    if model.config.readout == "mean_and_sum":
        reference.typical_size = float(model.backbone.typical_size.fill_(7))
    if model.config.backbone == "pna":
        expected = reference.convs[0].aggr_module.avg_deg_log.item()
        assert mean_log_degree(examples) == pytest.approx(expected)
        for conv in model.backbone.convs:
            conv.mean_log_degree.fill_(expected)
    loaded = reference.load_state_dict(as_pyg_state(model, torch.detach), strict=False)
    assert not loaded.unexpected_keys
    assert all(key.endswith("avg_deg_lin") for key in loaded.missing_keys)

    cards = Cards.of(cards, owner, multiplier)
    outputs, expected = run(model, examples), reference(cards)
    assert_close(outputs, expected)

    weights = torch.randn_like(outputs)
    (outputs * weights).sum().backward()
    (expected * weights).sum().backward()
    gradients = as_pyg_state(model, lambda tensor: tensor.grad)
    for name, parameter in reference.named_parameters():
        assert_close(gradients[name], parameter.grad)

    state = as_pyg_state(model, torch.detach)
    statistics = [name for name in state if "running" in name or "tracked" in name]
    assert statistics
    for name in statistics:
        assert_close(state[name], reference.state_dict()[name])

    assert_close(run(model.eval(), examples), reference.eval()(cards))


@pytest.mark.parametrize("k", ["n-1", "half"])
def test_marks_are_one_more_feature_on_whole_copies_of_the_graph(k):
    schema = SCHEMAS["codes"]
    graphs = decorate(awkward_graphs(), schema)
    examples = examples_of(graphs, schema, k, cards=5)
    model = small_model(schema, k, "left_out=mark", "join_graph=false")
    copies, owner = [], []
    for row, graph in enumerate(graphs):
        for kept in vertex_sets(examples.deck, row):
            copies.append(card_as_data(graph, tuple(graph), schema))
            left_out = torch.tensor([[v not in kept] for v in sorted(graph)])
            copies[-1].x = torch.cat([copies[-1].x, left_out], dim=1)
            owner.append(row)
    wider = Schema(vertex=Features(categories=(3, 2, 2)), edge=schema.edge)
    reference, mark = PygModel(model.config, wider, 2, None).double(), model.backbone.mark
    table = {"encoder.embeddings.2.weight": torch.stack([0 * mark, mark])}
    reference.load_state_dict(as_pyg_state(model, torch.detach) | table)

    outputs = run(model, examples)
    expected = reference(Cards.of(Batch.from_data_list(copies), torch.tensor(owner)))
    assert_close(outputs, expected)
    degrees = [d for row in owner for _, d in graphs[row].degree]
    assert mean_log_degree(examples, marked=True) == pytest.approx(np.log1p(degrees).mean())
    (outputs.square().sum() + expected.square().sum()).backward()
    assert_close(mark.grad, reference.encoder.embeddings[2].weight.grad[1])


def test_a_large_table_of_categories_gives_the_sum_of_their_vectors():
    encoder = FeatureEncoder(Features(categories=(300, 5)), 4)
    codes = torch.tensor([[299, 0], [7, 4], [-1, 2]], dtype=torch.int16)
    table = encoder.table
    expected = torch.stack([table[299] + table[300], table[7] + table[304], table[302]])
    torch.testing.assert_close(encoder((codes, torch.empty(3, 0))), expected)


@pytest.mark.parametrize("backbone", ["gin", "gcn", "pna"])
def test_bfloat16_rounds_only_training_and_keeps_its_statistics_in_float32(backbone):
    schema = SCHEMAS["mixed"]
    examples = examples_of(decorate(awkward_graphs(), schema), schema, cards=5)
    exact, rounded = (
        small_model(schema, "n-1", f"backbone={backbone}", f"precision={precision}").float()
        for precision in ("float32", "bfloat16")
    )
    assert torch.equal(run(rounded.eval(), examples), run(exact.eval(), examples))
    outputs, expected = run(rounded.train(), examples), run(exact.train(), examples)
    assert 0 < (outputs - expected).norm() < 0.05 * expected.norm()
    outputs.sum().backward()
    torch.testing.assert_close(rounded.state_dict(), exact.state_dict(), rtol=0.05, atol=0.01)


def test_sharing_merges_rows_and_vertex_masks_do_not():
    examples = examples_of(decorate([nx.cycle_graph(12)], SCHEMAS["bare"]), SCHEMAS["bare"])

    def rows_by_layer(mask):
        model = small_model(SCHEMAS["bare"], "n-1", f"dropout_mask={mask}")
        inputs = model.collate(
            examples, np.arange(1), Deal.for_training(None, 0, 0), torch.from_numpy
        )
        return [len(layer.own.index) for layer in inputs.cards.unpack(torch.float).layers]

    # Each card is a path, whose vertices differ by their distance from an end, up to the round.
    assert rows_by_layer("class") == [2, 3, 4]
    assert rows_by_layer("vertex") == [12 * 11] * 3


@pytest.mark.parametrize("backbone", ["gin", "gcn", "pna"])
@pytest.mark.parametrize("k", ["n-1", "n-2", "half"])
def test_whole_deck_output_ignores_vertex_order(backbone, k):
    schema = SCHEMAS["codes"]
    graphs = decorate(awkward_graphs(large=k == "n-1"), schema)
    random = np.random.default_rng(0)
    relabelled = [nx.relabel_nodes(g, dict(enumerate(random.permutation(len(g))))) for g in graphs]
    model = small_model(schema, k, f"backbone={backbone}").eval()
    outputs = run(model, examples_of(graphs, schema, k))
    assert_close(run(model, examples_of(relabelled, schema, k)), outputs)
    assert len(outputs.unique(dim=0)) > 3


@pytest.mark.parametrize("backbone", ["gin", "gcn", "pna"])
def test_a_batch_of_one_graph_trains_and_evaluates_like_any_other(backbone):
    schema = SCHEMAS["codes"]
    examples = examples_of(decorate(awkward_graphs(large=False), schema), schema)
    model = small_model(schema, "n-1", f"backbone={backbone}")
    for row in range(examples.graphs.size):
        trained = copy.deepcopy(model)
        run(trained, examples, [row]).sum().backward()
        assert all(tensor.isfinite().all() for tensor in trained.state_dict().values())
        assert all(p.grad.isfinite().all() for p in trained.parameters() if p.grad is not None)
    alone = [run(model.eval(), examples, [row]) for row in range(examples.graphs.size)]
    assert_close(torch.cat(alone), run(model, examples))
