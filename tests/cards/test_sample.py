import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from pipeline.cards.deck import draw_cards
from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.graphs import make_graphs
from tests.helpers import SCHEMAS, awkward_graphs, bare, decorate, flatten, vertex_sets


def distinct_graphs(count, n):
    """Each has its own feature, and so its own random stream."""
    return make_graphs(
        [n] * count, [0] * count, [], vertex_values=np.arange(count).repeat(n)[:, None]
    )


@pytest.mark.parametrize(
    ("text", "canonical", "sizes"),
    [
        ("n-1", "n-1", [1, 1, 4, 9]),
        ("N - 3", "n-3", [1, 2, 2, 7]),
        ("n/2", "half", [1, 1, 3, 5]),
        (5, "5", [1, 2, 5, 5]),
        ("n-0", "n", [1, 2, 5, 10]),
    ],
)
def test_card_sizes(text, canonical, sizes):
    k = CardSize.parse(text)
    assert str(k) == canonical
    assert [k.vertices(n) for n in (1, 2, 5, 10)] == sizes


@pytest.mark.parametrize("text", ["", "0", "-1", "n+1", "n-", "2.5", "../x"])
def test_bad_card_sizes_are_refused(text):
    with pytest.raises(KdeckError, match="use n-1"):
        CardSize.parse(text)


@pytest.mark.parametrize("k", ["n", "n-1", "n-2", "n-3", "n-7", "half", "1", "4"])
@pytest.mark.parametrize("cards", [1, 7, 32])
def test_cards_are_distinct_and_of_the_right_size_and_number(k, cards):
    graphs, size = awkward_graphs(), CardSize.parse(k)
    deck = sample_deck(bare(graphs), size, cards)
    for row, graph in enumerate(graphs):
        n, sets = len(graph), vertex_sets(deck, row)
        assert len(set(sets)) == len(sets) == min(cards, math.comb(n, size.vertices(n)))
        assert all(len(kept) == size.vertices(n) and max(kept) < n for kept in sets)


@pytest.mark.parametrize("k", [2, 4, 7])
def test_a_whole_deck_is_every_subset(k):
    deck = sample_deck(bare([nx.path_graph(9)]), CardSize.parse(k), None)
    assert sorted(vertex_sets(deck, 0)) == list(itertools.combinations(range(9), k))


@pytest.mark.parametrize(("n", "k", "cards"), [(5, "n-2", 3), (6, "half", 2), (9, "n-1", 2)])
def test_every_possible_sample_is_equally_likely(n, k, cards):
    deck = sample_deck(distinct_graphs(8000, n), CardSize.parse(k), cards)
    samples = Counter(frozenset(vertex_sets(deck, row)) for row in range(8000))
    assert len(samples) == math.comb(CardSize.parse(k).deck_size(n), cards)
    assert stats.chisquare(list(samples.values())).pvalue > 1e-3


def test_samples_are_uniform_where_the_deck_has_over_1e60_cards():
    n, half = 210, CardSize.parse("half")
    assert half.deck_size(n) > 10**60
    deck = sample_deck(distinct_graphs(200, n), half, 32)
    kept = np.unpackbits(deck.bits.reshape(6400, -1), axis=1, count=n, bitorder="little").astype(
        float
    )
    assert len(np.unique(kept, axis=0)) == 6400
    assert stats.kstest((kept.sum(axis=0) - 3200) / 40, "norm").pvalue > 1e-3
    both = 105 * 104 / (n * (n - 1))
    pairs = (kept.T @ kept)[np.triu_indices(n, 1)]
    assert np.abs(pairs - 6400 * both).max() < 5.5 * math.sqrt(6400 * both * (1 - both))


def test_cards_depend_on_the_seed_and_not_on_the_row():
    graphs, k = decorate(awkward_graphs(), SCHEMAS["mixed"]), CardSize.parse("half")
    forward, backward = (flatten(order, SCHEMAS["mixed"]) for order in (graphs, graphs[::-1]))
    deck, reverse = sample_deck(forward, k, 4), sample_deck(backward, k, 4)
    for row in range(len(graphs)):
        assert vertex_sets(deck, row) == vertex_sets(reverse, len(graphs) - 1 - row)
    assert vertex_sets(deck, 9) != vertex_sets(sample_deck(forward, k, 4, seed=1), 9)


def test_each_step_draws_uniformly_from_the_stored_cards():
    deck = sample_deck(bare([nx.path_graph(6)]), CardSize.parse("n-1"), None)
    seeds = np.random.default_rng(0).integers(2**63, size=3000).astype(np.uint64)
    drawn = draw_cards(deck, np.zeros(3000, np.int64), seeds, 2, False)
    samples = Counter(frozenset(vertex_sets(drawn, row)) for row in range(3000))
    assert set(samples) == set(map(frozenset, itertools.combinations(vertex_sets(deck, 0), 2)))
    assert stats.chisquare(list(samples.values())).pvalue > 1e-3


def test_an_enormous_deck_is_refused_with_its_size():
    with pytest.raises(KdeckError, match=r"100 vertices would get 1\.01e\+29 cards"):
        sample_deck(bare([nx.path_graph(100)]), CardSize.parse("half"), None)
