"""The report's pictures."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from train.metrics import higher_is_better
from train.report import Result, model_name

_COLUMNS = 3


def _label(result: Result) -> str:
    k = "plain" if result.config.card_size.is_whole_graph else result.config.k
    return f"{model_name(result.config)} {k}"


def _panels(results: Sequence[Result], path: Path) -> Iterator[tuple[Axes, list[Result]]]:
    """One panel for each dataset and metric. The picture is saved after the last."""
    groups = [list(g) for _, g in groupby(results, lambda r: (r.config.dataset, r.metric))]
    rows, columns = -(-len(groups) // _COLUMNS), min(len(groups), _COLUMNS)
    figure = Figure(figsize=(5.5 * columns, 4.2 * rows), layout="constrained")
    for position, group in enumerate(groups, start=1):
        axes = figure.add_subplot(rows, columns, position, title=group[0].config.dataset)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes, group
        axes.legend(fontsize="small", frameon=False)
    figure.savefig(path, dpi=120, metadata={"Software": None})


def plot_scores(results: Sequence[Result], path: Path) -> None:
    for axes, group in _panels(results, path):
        scores = [result.scores("test") for result in group]
        deviations = [s.std(ddof=1) if len(s) > 1 else np.nan for s in scores]
        positions = range(len(group))
        axes.bar(positions, [s.mean() for s in scores], yerr=deviations, color="#4c78a8")
        axes.set_xticks(positions, [_label(result) for result in group], rotation=45, ha="right")
        constant = group[0].scores("test_constant").mean()
        axes.axhline(constant, color="#e45756", linestyle="--", label="constant guess")
        better = "higher" if higher_is_better(group[0].metric) else "lower"
        axes.set_ylabel(f"test {group[0].metric} ({better} is better)")
        axes.margins(y=0.18)


def plot_curves(results: Sequence[Result], path: Path) -> None:
    for axes, group in _panels(results, path):
        for result in group:
            curves = result.curves()
            epochs = np.arange(curves.shape[1]) + 1
            (line,) = axes.plot(epochs, curves.mean(axis=0), label=_label(result))
            axes.fill_between(
                epochs, curves.min(0), curves.max(0), color=line.get_color(), alpha=0.12
            )
        axes.set(xlabel="epoch", ylabel=f"validation {group[0].metric}")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
