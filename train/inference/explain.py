"""How a model's output changes when each vertex is deleted."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.cards.deck import make_deck, take_graphs
from pipeline.cards.expand import cards_as_graphs
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, concatenate_graphs
from pipeline.progress import progress
from pipeline.schema import Schema
from pipeline.sources.featurise import element_symbols
from train.inference.inputs import Inputs
from train.inference.output import beside

if TYPE_CHECKING:
    from train.inference.predictor import Predictor

# The work grows with the square of this, times the cards.
MAX_VERTICES = 500
PICTURED = 12


class Explanation(NamedTuple):
    """For one graph: `output` is [targets], and `scores` [vertices, targets].

    Attributes:
        atoms: each vertex's position in the input.
        label: for a multiclass task, the predicted class, whose probability is explained.
    """

    row: int
    graph: Graphs
    atoms: Array
    output: Array
    scores: Array
    label: str | None


def explain(
    predictor: "Predictor",
    inputs: Inputs,
    picture: Path | None,
    rows: Sequence[int] | None,
    cards: int,
) -> pa.Table:
    count = inputs.columns.num_rows
    if outside := [row for row in rows or () if not 0 <= row < count]:
        raise KdeckError(f"there is no row {outside[0]}: the input has rows 0 to {count - 1}")
    errors: dict[int, str] = {}
    found = _explanations(predictor, inputs, set(rows or range(count)), cards, errors)
    explained = list(progress(found, total=len(rows or ()) or count, desc="Explaining"))
    if picture and explained:
        from train.inference.picture import draw_explanations

        draw_explanations(explained[:PICTURED], inputs.source.schema, predictor.task, picture)
    results = _table(explained, errors, predictor.task.targets, inputs.source.schema)
    return beside(inputs.columns.take(results["row"]), results)


def _explanations(
    predictor: "Predictor", inputs: Inputs, wanted: set[int], cards: int, errors: dict[int, str]
) -> Iterator[Explanation]:
    for block in inputs.blocks(show_progress=False):
        usable, faults = predictor.usable(block)
        errors |= {row: reason for row, reason in faults.items() if row in wanted}
        sizes, order = block.graphs.vertex_counts, block.columns.get("input_atoms")
        for position in usable.tolist():
            row, n = int(block.rows[position]), sizes[position]
            if row in wanted and not 2 <= n <= MAX_VERTICES:
                errors[row] = f"explanations need 2 to {MAX_VERTICES} vertices, and it has {n}"
            elif row in wanted:
                graph = take_graphs(block.graphs, np.array([position]))
                atoms = np.arange(n) if order is None else np.array(order[position].as_py())
                scored = _score(predictor, graph, inputs.source.schema, cards)
                yield Explanation(row, graph, atoms, *scored)


def _score(
    predictor: "Predictor", graph: Graphs, schema: Schema, cards: int
) -> tuple[Array, Array, str | None]:
    output = predictor.outputs(graph, schema).mean(axis=1)[0]  # just as `predict` gives it
    variants = concatenate_graphs([graph, _without_each_vertex(graph)])
    outputs = predictor.outputs(variants, schema, cards).mean(axis=1)
    scores = outputs[0] - outputs[1:]
    if predictor.task.kind != "multiclass":
        return output, scores, None
    best = int(output.argmax())
    return output[[best]], scores[:, [best]], predictor.task.classes[0][best]


def _without_each_vertex(graph: Graphs) -> Graphs:
    sizes = graph.vertex_counts
    bits = np.packbits(~np.eye(sizes[0], dtype=bool), axis=1, bitorder="little")
    return cards_as_graphs(graph, make_deck(sizes, sizes, bits.ravel()))


def _table(
    explained: Sequence[Explanation], errors: dict[int, str], targets: Sequence[str], schema: Schema
) -> pa.Table:
    fields: dict[str, Any] = {"row": pa.int64(), "vertex": pa.int64()}
    if molecules := schema.encoding == "ogb":
        fields["element"] = pa.string()
    if any(item.label for item in explained):
        fields["class"] = pa.string()
    for target in targets:
        fields |= {f"pred_{target}": pa.float64(), f"score_{target}": pa.float64()}
    records: list[dict[str, Any]] = [
        {"row": row, "error": reason} for row, reason in errors.items()
    ]
    for item in explained:
        elements = element_symbols(item.graph) if molecules else [None] * len(item.atoms)
        shared = {"row": item.row, "class": item.label}
        shared |= {f"pred_{t}": value for t, value in zip(targets, item.output, strict=True)}
        for atom, element, scores in zip(item.atoms, elements, item.scores, strict=True):
            own = {f"score_{t}": score for t, score in zip(targets, scores, strict=True)}
            records.append({**shared, **own, "vertex": atom, "element": element})
    table = pa.Table.from_pylist(records, pa.schema(fields | {"error": pa.string()}))
    return table.sort_by([("row", "ascending"), ("vertex", "ascending")])
