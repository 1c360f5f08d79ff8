"""Draw a graph or a molecule with matplotlib."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs
from pipeline.schema import Schema
from pipeline.store.folder import replacing

MAX_VERTICES = 500
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_COLUMNS = 4
_FADED, _INK = "#d9d9d9", "#222222"
_OGB_UNCHARGED = 5


class Layout(NamedTuple):
    """Positions in units of a typical edge, a label a vertex and a number of lines an edge."""

    positions: Array
    labels: list[str]
    edges: Array
    orders: Sequence[int]


def lay_out(graph: Graphs, schema: Schema) -> Layout:
    """For a `Graphs` that holds one graph."""
    n = int(graph.vertex_ptr[-1])
    if n > MAX_VERTICES:
        raise KdeckError(
            f"a graph of {n:,} vertices is past the limit of {MAX_VERTICES} for pictures"
        )
    layout = _molecule_layout(graph) if schema.encoding == "ogb" else _graph_layout(graph)
    lengths = np.linalg.norm(np.subtract(*layout.positions[layout.edges.T]), axis=1)
    unit = np.median(lengths[lengths > 0]) if lengths.any() else 1
    return layout._replace(positions=layout.positions / unit)


def _graph_layout(graph: Graphs) -> Layout:
    import networkx as nx

    drawn = nx.empty_graph(int(graph.vertex_ptr[-1]))
    drawn.add_edges_from(graph.edges.tolist())
    distances = dict(nx.all_pairs_shortest_path_length(drawn))
    apart = 1 + max(max(row.values()) for row in distances.values())  # keeps components near
    placed = nx.kamada_kawai_layout(
        drawn, {u: {v: distances[u].get(v, apart) for v in drawn} for u in drawn}
    )
    positions = np.array([placed[vertex] for vertex in drawn])
    return Layout(positions, list(map(str, drawn)), graph.edges, [1] * len(graph.edges))


def _molecule_layout(graph: Graphs) -> Layout:
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdDepictor

    from pipeline.sources.featurise import element_symbols

    mol, labels = Chem.RWMol(), []
    for symbol, (charge, hydrogens) in zip(
        element_symbols(graph), graph.vertex_codes[:, 3:5].tolist(), strict=True
    ):
        atom = Chem.Atom(symbol)
        atom.SetFormalCharge(charge - _OGB_UNCHARGED)
        atom.SetNumExplicitHs(hydrogens)
        mol.AddAtom(atom)
        labels.append(symbol + {1: "+", -1: "−"}.get(np.sign(charge - _OGB_UNCHARGED), ""))
    kinds = [
        Chem.BondType.names[name] for name in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC", "ZERO")
    ]
    for (u, v), kind in zip(graph.edges.tolist(), graph.edge_codes[:, 0].tolist(), strict=True):
        mol.AddBond(u, v, kinds[kind])
    with rdBase.BlockLogs():
        mol.UpdatePropertyCache(strict=False)
        Chem.KekulizeIfPossible(mol)
        Chem.SetHybridization(mol)
        rdDepictor.Compute2DCoords(mol)
    orders = [max(1, int(bond.GetBondTypeAsDouble())) for bond in mol.GetBonds()]
    return Layout(mol.GetConformer().GetPositions()[:, :2], labels, graph.edges, orders)


def panels(count: int, inches: float) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure(figsize=(inches * columns, inches * 0.85 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def draw(
    axes: Axes, layout: Layout, title: str, fills: Any = "white", kept: Array | None = None
) -> None:
    """Vertices that are not `kept` fade, with their edges."""
    positions = layout.positions
    kept = np.ones(len(positions), bool) if kept is None else kept
    lines, colours = [], []
    for ends, order in zip(layout.edges, layout.orders, strict=True):
        dx, dy = np.subtract(*positions[ends])
        for shift in np.arange(order) - (order - 1) / 2:
            lines.append(positions[ends] + 0.14 * shift * np.array([-dy, dx]))
            colours.append(_INK if kept[ends].all() else _FADED)
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1, zorder=1))

    low, high = positions.min(axis=0) - 0.6, positions.max(axis=0) + 0.6
    centre, span = (low + high) / 2, max(high[0] - low[0], (high[1] - low[1]) / 0.72, 5)
    panel = axes.get_figure(root=True).get_figwidth() / axes.get_gridspec().ncols  # type: ignore[union-attr]
    points_an_edge = 72 * 0.92 * panel / span
    radius = min(0.32, 9 / points_an_edge)
    fills = [fills] * len(positions) if isinstance(fills, str) else fills
    for position, label, fill, is_kept in zip(positions, layout.labels, fills, kept, strict=True):
        ink = _INK if is_kept else _FADED
        axes.add_patch(
            Circle(position, radius, facecolor=fill, edgecolor=ink, linewidth=0.5, zorder=2)
        )
        size = radius * points_an_edge * (1.25 if len(label) < 3 else 0.9)
        axes.text(
            position[0],
            position[1],
            label,
            ha="center",
            va="center_baseline",
            color=ink,
            fontsize=size,
        )
    axes.set(
        xlim=(centre[0] - span / 2, centre[0] + span / 2),
        ylim=(centre[1] - 0.36 * span, centre[1] + 0.36 * span),
        aspect="equal",
    )
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.axis("off")


def save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise KdeckError(f"{path} should end in .png, .svg or .pdf")
    with replacing(path) as file:
        figure.savefig(
            file, format=path.suffix.lower()[1:], dpi=130, bbox_inches="tight", pad_inches=0.15
        )
