"""A run, or an ensemble of runs, ready to use."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.cards.deck import take_graphs
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs
from pipeline.schema import Schema
from pipeline.sources.general import recode
from pipeline.sources.source import Block
from train.inference.inputs import Input, Inputs, open_inputs
from train.inference.output import beside, scattered
from train.inference.trained import Trained
from train.run_folder import RECORD, RunFolder, find_runs


class Predictor:
    def __init__(self, folders: Sequence[Path], device: str = "auto") -> None:
        self.members = [Trained(run, device) for run in _runs_in(folders)]
        first = self.members[0]
        self.task, self.features = first.record.task, first.record.features
        for member in self.members:
            if member.record.task != self.task:
                raise KdeckError(
                    f"{first.run.path} and {member.run.path} predict different things, "
                    "so they cannot form an ensemble"
                )

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """Each run's validation and test scores."""
        return [member.run.read_metrics() for member in self.members]

    def predict(self, given: Input, smiles_column: str | None = None) -> pa.Table:
        """A row for each input row, in order: its columns, the predictions, and `error`."""
        inputs = open_inputs(given, self.features, smiles_column)
        empty = np.empty((0, len(self.members), self.task.outputs))
        rows, outputs, errors = self._map(inputs, self.outputs, empty)
        columns = dict(self._columns(outputs))
        return beside(inputs.columns, scattered(columns, rows, errors))

    def embed(self, given: Input, smiles_column: str | None = None) -> pa.Table:
        """Like `predict`, with each graph's pooled vector as `embedding`."""
        if len(self.members) > 1:
            raise KdeckError("the vectors of different runs cannot be averaged: give one run")
        (member,) = self.members
        inputs = open_inputs(given, self.features, smiles_column)
        width = member.model.deep_sets.pooled_width
        rows, vectors, errors = self._map(
            inputs,
            lambda graphs, schema: member.embed(recode(graphs, schema, self.features)),
            np.empty((0, width), np.float32),
        )
        embedding = pa.ListArray.from_arrays(np.arange(len(rows) + 1) * width, vectors.ravel())
        return beside(inputs.columns, scattered({"embedding": embedding}, rows, errors))

    def explain(
        self,
        given: Input,
        smiles_column: str | None = None,
        picture: str | Path | None = None,
        rows: Sequence[int] | None = None,
        cards: int = 128,
    ) -> pa.Table:
        """A row for each vertex, with how much the output falls when that vertex is deleted."""
        from train.inference.explain import explain

        inputs = open_inputs(given, self.features, smiles_column)
        return explain(self, inputs, Path(picture) if picture else None, rows, cards)

    def outputs(self, graphs: Graphs, schema: Schema, cards: int | None = None) -> Array:
        """[graphs, runs, outputs]."""
        each = [m.predict(recode(graphs, schema, m.record.features), cards) for m in self.members]
        return np.stack(each, axis=1)

    def usable(self, block: Block) -> tuple[Array, dict[int, str]]:
        """The positions in the block that every run can take, and the other rows' errors."""
        errors = {row: reason for row, _, reason in block.rejected}
        sizes = block.graphs.vertex_counts
        for n in np.unique(sizes).tolist():
            try:
                for member in self.members:
                    member.model.check_size(n)
            except KdeckError as error:
                errors |= dict.fromkeys(block.rows[sizes == n].tolist(), str(error))
        return np.flatnonzero(~np.isin(block.rows, list(errors))), errors

    def _map(
        self, inputs: Inputs, function: Callable[[Graphs, Schema], Array], empty: Array
    ) -> tuple[Array, Array, list[str | None]]:
        errors: list[str | None] = [None] * inputs.columns.num_rows
        rows, results = [np.empty(0, np.int64)], [empty]
        for block in inputs.blocks():
            usable, faults = self.usable(block)
            for row, reason in faults.items():
                errors[row] = reason
            if len(usable):
                rows.append(block.rows[usable])
                results.append(function(take_graphs(block.graphs, usable), inputs.source.schema))
        return np.concatenate(rows), np.concatenate(results), errors

    def _columns(self, outputs: Array) -> Iterator[tuple[str, Any]]:
        task, mean = self.task, outputs.mean(axis=1)
        spread = outputs.std(axis=1, ddof=1) if len(self.members) > 1 else None
        if task.kind == "multiclass":
            (target,), (classes,), best = task.targets, task.classes, mean.argmax(axis=1)
            yield f"pred_{target}", np.array(classes)[best]
            yield from ((f"prob_{target}_{name}", mean[:, i]) for i, name in enumerate(classes))
            if spread is not None:
                yield f"spread_{target}", spread[np.arange(len(best)), best]
            return
        for i, target in enumerate(task.targets):
            yield f"pred_{target}", mean[:, i]
            if task.kind == "binary":
                yield f"class_{target}", np.array(task.classes[i])[(mean[:, i] > 0.5).astype(int)]
            if spread is not None:
                yield f"spread_{target}", spread[:, i]


def _runs_in(folders: Sequence[Path]) -> list[RunFolder]:
    """A run that is named itself is taken even if unfinished, with its best weights so far."""
    if not folders:
        raise KdeckError("give at least one run")
    found = ([RunFolder(f)] if (f / RECORD).exists() else find_runs([f]) for f in folders)
    return [run for runs in found for run in runs]
