"""Finished runs as a table of mean ± deviation over folds and seeds."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.graphs import Array
from pipeline.progress import log
from train.config import Config
from train.metrics import higher_is_better
from train.run_folder import RunFolder

_REPEAT_KEYS = {"seed", "fold", "runtime"}


@dataclass(frozen=True)
class Result:
    """Runs that differ only in their seed and fold."""

    name: str
    config: Config
    runs: Sequence[RunFolder]

    @property
    def metric(self) -> Any:
        return self.runs[0].read_metrics()["metric"]

    def scores(self, key: str) -> Array:
        return np.array([run.read_metrics()[key] for run in self.runs])

    def curves(self) -> Array:
        """[runs, epochs] of validation scores. A run that stopped early stays at its chosen one."""
        histories = [[row["valid"] for row in run.read_history()] for run in self.runs]
        curves = np.repeat(self.scores("valid")[:, None], max(map(len, histories)), axis=1)
        for curve, history in zip(curves, histories, strict=True):
            curve[: len(history)] = history
        return curves

    def best_epoch_mean(self) -> Array:
        """The held-out folds' scores at the epoch where their mean is best. This is the figure
        of Xu et al. 2019. It is optimistic, since the same graphs choose the epoch."""
        curves = self.curves()
        sign = 1 if higher_is_better(self.metric) else -1
        return curves[:, np.argmax(sign * curves.mean(axis=0))]


def summarise(runs: Iterable[RunFolder]) -> list[Result]:
    groups: dict[str, dict[tuple[int, int], RunFolder]] = {}
    for run in runs:
        config = run.read_config()
        settings = config.model_dump_json(exclude=_REPEAT_KEYS) + run.read_record().data
        first = groups.setdefault(settings, {}).setdefault((config.seed, config.fold), run)
        if first.path.resolve() != run.path.resolve():
            log.warning("Leaving out %s: it has the settings and seed of %s", run.path, first.path)
    results = []
    for group in groups.values():
        members = [group[key] for key in sorted(group)]
        name = os.path.relpath(os.path.commonpath([run.path.absolute() for run in members]))
        results.append(Result(name, members[0].read_config(), members))
    return sorted(
        results, key=lambda r: (r.config.dataset, model_name(r.config), k_order(r.config))
    )


def model_name(config: Config) -> str:
    model = config.model
    if model.kind != "gnn":
        return model.kind
    return f"{model.backbone}, marks" if model.left_out == "mark" else model.backbone


def k_order(config: Config) -> tuple[bool, int]:
    return config.card_size.rule != "delete", config.card_size.amount


def spread(scores: Array) -> str:
    return f"{scores.mean():.3f}" + (f" ± {scores.std(ddof=1):.3f}" if len(scores) > 1 else "")


def table_rows(results: Sequence[Result], each_run: bool = False) -> Iterator[dict[str, str]]:
    with_folds = any(result.config.folds and len(result.runs) > 1 for result in results)
    for result in results:
        config = result.config
        row = {
            "dataset": config.dataset,
            "model": model_name(config),
            "k": config.k,
            "dropout mask": config.model.dropout_mask if config.model.dropout else "none",
            "runs": str(len(result.runs)),
            "metric": result.metric,
            "valid": spread(result.scores("valid")),
            "test": spread(result.scores("test")),
            "constant guess": f"{result.scores('test_constant').mean():.3f}",
        }
        if with_folds:
            row["best-epoch mean (optimistic)"] = (
                spread(result.best_epoch_mean()) if config.folds else ""
            )
        if each_run:
            row["test, each run"] = " ".join(f"{score:.3f}" for score in result.scores("test"))
            row["test, each target"] = _by_target(result)
        yield row | {"folder": result.name}


def _by_target(result: Result) -> str:
    scores = [run.read_metrics().get("test_by_target", {}) for run in result.runs]
    known = [name for name in scores[0] if all(run[name] is not None for run in scores)]
    return ", ".join(f"{name} {spread(np.array([run[name] for run in scores]))}" for name in known)


def markdown_table(rows: Iterable[Mapping[str, str]]) -> str:
    rows = list(rows)
    lines = [list(rows[0]), *([_plain(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| "
        + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        + " |"
        for line in lines
    )


def _plain(text: str) -> str:
    """Users' names, escaped so that Markdown shows them as text."""
    return "".join(f"\\{c}" if c in "\\|<>[]`*" else c for c in " ".join(text.split()))
