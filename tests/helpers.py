"""Small graphs, files and settings for the tests. References are built with networkx and PyG."""

import gzip
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import networkx as nx
import numpy as np
import pytest
import torch

from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.graphs import make_graphs
from pipeline.schema import Features, Schema
from pipeline.store.reader import Cache, Examples
from train.config_files import parse_assignments, resolve
from train.data.loader import Deal
from train.models import make_model

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared/data"
needs_benchmark_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no benchmark data")

SCHEMAS = {
    "codes": Schema(vertex=Features(categories=(3, 2)), edge=Features(categories=(2,))),
    "mixed": Schema(
        vertex=Features(categories=(2,), values=2), edge=Features(categories=(2,), values=1)
    ),
    "bare": Schema(),
}


def awkward_graphs(large=True):
    """One vertex, edgeless, disconnected, symmetric, dense, and past 64 and 256 vertices."""
    small = [
        nx.empty_graph(1),
        nx.empty_graph(4),
        nx.path_graph(2),
        nx.disjoint_union(nx.cycle_graph(5), nx.star_graph(3)),
        nx.cycle_graph(8),
        nx.complete_graph(5),
        nx.random_labeled_tree(9, seed=1),
        nx.gnm_random_graph(12, 16, seed=2),
    ]
    return small + ([nx.gnm_random_graph(70, 90, seed=3), nx.cycle_graph(260)] if large else [])


def decorate(graphs, schema, seed=0):
    """Give each vertex and edge random `codes` and `values`, few enough that many coincide."""
    random = np.random.default_rng(seed)
    for graph in graphs:
        for items, features in ((graph.nodes, schema.vertex), (graph.edges, schema.edge)):
            for data in items.values():
                data["codes"] = [int(random.integers(size)) for size in features.categories]
                data["values"] = (random.integers(2, size=features.values) / 2).tolist()
    return graphs


def flatten(graphs, schema):
    def stack(items, key, width):
        return np.array([data[key] for data in items]).reshape(len(items), width)

    vertices = [graph.nodes[v] for graph in graphs for v in sorted(graph)]
    edges = [data for graph in graphs for data in graph.edges.values()]
    return make_graphs(
        [len(graph) for graph in graphs],
        [graph.number_of_edges() for graph in graphs],
        [edge for graph in graphs for edge in graph.edges()],
        stack(vertices, "codes", len(schema.vertex.categories)),
        stack(vertices, "values", schema.vertex.values),
        stack(edges, "codes", len(schema.edge.categories)),
        stack(edges, "values", schema.edge.values),
    )


def bare(graphs):
    return flatten(decorate(graphs, Schema()), Schema())


def examples_of(graphs, schema, k="n-1", cards=None):
    flat = flatten(graphs, schema)
    deck = sample_deck(flat, CardSize.parse(k), cards)
    return Examples(flat, deck, np.zeros((len(graphs), 1), np.float32))


def vertex_sets(deck, row):
    """The cards of one graph, decoded with numpy alone."""
    bits = deck.bits[deck.byte_ptr[row] : deck.byte_ptr[row + 1]].reshape(deck.card_counts[row], -1)
    return [
        tuple(np.flatnonzero(card).tolist()) for card in np.unpackbits(bits, 1, bitorder="little")
    ]


def config_with(*assignments):
    return resolve([parse_assignments(assignments)])


def write_ogb(folder, count=60, tasks=1, seed=0, regression=False):
    """Random molecule-like graphs in OGB's raw layout. Returns them, with their labels."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 12, count).tolist()
    graphs = [nx.gnm_random_graph(n, n, seed=i) for i, n in enumerate(sizes)]
    decorate(
        graphs, Schema(vertex=Features(categories=[2] * 9), edge=Features(categories=[2] * 3)), seed
    )
    labels = np.array(
        [[n + t if regression else (n + t) % 2 for t in range(tasks)] for n in sizes], float
    )
    labels[3::7, 0] = np.nan
    files = {
        "raw/num-node-list": [[len(graph)] for graph in graphs],
        "raw/num-edge-list": [[graph.number_of_edges()] for graph in graphs],
        "raw/edge": [edge for graph in graphs for edge in graph.edges],
        "raw/node-feat": [data["codes"] for graph in graphs for data in graph.nodes.values()],
        "raw/edge-feat": [data["codes"] for graph in graphs for data in graph.edges.values()],
        "raw/graph-label": [["" if np.isnan(y) else y for y in row] for row in labels],
        "split/scaffold/train": [[i] for i in range(count) if i % 5 < 3],
        "split/scaffold/valid": [[i] for i in range(3, count, 5)],
        "split/scaffold/test": [[i] for i in range(4, count, 5)],
    }
    for name, rows in files.items():
        write_gzip(folder / f"{name}.csv.gz", "".join(",".join(map(str, r)) + "\n" for r in rows))
    return graphs, labels


def write_gzip(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def snapshot(folder):
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def environment(**changes):
    """This one, with the tested Python first on PATH and DVC kept offline."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1", **changes}


def shell(command, cwd, **changes):
    result = subprocess.run(
        command, shell=True, cwd=cwd, env=environment(**changes), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


TINY = "--set model.width=8 --set model.layers=2 --set train.batch_size=8 --epochs 2"


def as_networkx(graphs, row):
    """One of the flat graphs, with the attributes that `decorate` gives."""
    graph = nx.MultiGraph()
    for v, i in enumerate(range(*graphs.vertex_ptr[row : row + 2])):
        graph.add_node(
            v, codes=graphs.vertex_codes[i].tolist(), values=graphs.vertex_values[i].tolist()
        )
    for i in range(*graphs.edge_ptr[row : row + 2]):
        features = {
            "codes": graphs.edge_codes[i].tolist(),
            "values": graphs.edge_values[i].tolist(),
        }
        graph.add_edge(*graphs.edges[i].tolist(), **features)
    return graph


def same_graph(actual, expected):
    return nx.utils.graphs_equal(nx.MultiGraph(actual), nx.MultiGraph(expected))


def load(name=None, k="n", cache="shards"):
    dataset = Cache(cache).dataset(name)
    return dataset.read(CardSize.parse(k), np.arange(len(dataset)))


@contextmanager
def serve(files, cut_first_after=None):
    """A loopback file server that honours Range. Yields its URL and the Range of each request."""
    ranges = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            ranges.append(self.headers["Range"])
            if self.path[1:] not in files:
                return self.send_error(404)
            start = int(ranges[-1][6:-1]) if ranges[-1] else 0
            body = files[self.path[1:]][start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:cut_first_after] if len(ranges) == 1 else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", ranges
        server.shutdown()


def zipped(folder):
    archive = shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
    return Path(archive).read_bytes()


def small_model(schema, k, *settings):
    settings = ("layers=3", "width=8", "pna.towers=2", "dropout=0", *settings)
    torch.manual_seed(0)
    model = make_model(config_with(f"k={k}", *(f"model.{s}" for s in settings)), schema, 2).double()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def run(model, examples, rows=None):
    rows = np.arange(examples.graphs.size) if rows is None else np.array(rows)
    deal = Deal.for_training(None, 0, 0) if model.training else Deal.for_evaluation(None)
    return model(model.collate(examples, rows, deal, torch.from_numpy))
