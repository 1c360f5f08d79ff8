"""Which columns hold the molecules, the targets and the split, and what task the targets pose."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.progress import log
from pipeline.schema import Task, TaskKind
from pipeline.sources.options import SourceOptions
from pipeline.sources.tasks import make_task
from pipeline.splits import TEST, TRAIN, UNUSED, VALID
from pipeline.tables.labels import Labels, is_numeric, is_true_or_false, label_words, read_labels
from pipeline.tables.table import Table, fold, listing

_SAMPLE = 40
_FEW_CLASSES = 10
_IDENTIFIER = re.compile(
    r"(.*[ .-])?(id|name|index|no|number|cid|sid|cas)[.]?|.*chemblid|unnamed.*|#"
)
_SPLIT_WORDS = dict.fromkeys(("train", "training"), TRAIN) | {"": UNUSED}
_SPLIT_WORDS |= dict.fromkeys(("valid", "val", "validation", "dev"), VALID)
_SPLIT_WORDS |= dict.fromkeys(("test", "testing"), TEST)


def find_molecules(table: Table, given: str | None) -> tuple[str | None, Sequence[str]]:
    """The column's name, if it has one, and its SMILES strings or mol blocks."""
    from pipeline.sources.smiles import is_molecule

    def holds_molecules(column: str) -> bool:
        sample = list(islice(filter(None, table.columns[column]), _SAMPLE))
        return 2 * sum(map(is_molecule, sample)) > len(sample)

    if given is None and table.molecules is not None:
        return None, table.molecules
    if given is None:
        named = [column for column in table.columns if "smiles" in fold(column)]
        found = named if len(named) == 1 else list(filter(holds_molecules, named or table.columns))
        if len(found) != 1:
            count = "several columns" if found else "no column"
            raise KdeckError(
                f"{table.name} has {count} of SMILES. Choose with --smiles-column from: "
                + listing(found or list(table.columns))
            )
        given = found[0]
        log.info("SMILES column: %s", given)
    return (column := table.find(given)), table.columns[column]


def find_targets(table: Table, taken: Sequence[str | None]) -> list[str]:
    """The only column of labels, or all of them if each is true or false."""
    others = [
        column
        for position, column in enumerate(table.columns)
        if column not in taken
        and not _IDENTIFIER.fullmatch(fold(column))
        and not (position == 0 and _counts_rows(table.columns[column]))
    ]
    words = {column: label_words(table, column) for column in others}
    if splits := [c for c in others if words[c] and set(words[c]) <= set(_SPLIT_WORDS)]:
        log.warning("To split by the column '%s', pass it as --split-column", splits[0])
    others = [column for column in others if words[column] and column not in splits]
    found = [
        column
        for column in others
        if is_numeric(words[column])
        or is_true_or_false(words[column])
        or 2 <= len(words[column]) <= min(2 * _FEW_CLASSES, sum(words[column].values()) / 2)
    ]
    if (
        others
        and len(found) != 1
        and not (found and all(is_true_or_false(words[c]) for c in found))
    ):
        raise KdeckError(
            f"it is not clear what to predict from {table.name}. Choose with --target from: "
            + listing(found or others)
        )
    return found


def _counts_rows(cells: Sequence[str]) -> bool:
    return len(cells) > 2 and any(
        all(cell == str(row) for row, cell in enumerate(cells, start)) for start in (0, 1)
    )


def read_task(
    table: Table, names: Sequence[str], options: SourceOptions
) -> tuple[Task | None, Array]:
    if not names:
        log.warning("%s has no labels, so it cannot be trained on", table.name)
        return None, np.empty((len(table.numbers), 0))
    as_classes = options.task in ("binary", "multiclass")
    columns = [read_labels(table, table.find(name), options.censored, as_classes) for name in names]
    kinds = {
        _kind_of(name, labels, options.task) for name, labels in zip(names, columns, strict=True)
    }
    if len(kinds) > 1:
        raise KdeckError(f"the targets mix {' and '.join(sorted(kinds))} tasks. Choose with --task")
    task, targets = make_task(kinds.pop(), names, np.stack([c.values for c in columns], axis=1))
    if task.classes:
        named = tuple(own.classes or made for own, made in zip(columns, task.classes, strict=True))
        task = task.model_copy(update={"classes": named})
    log.info("Task: %s, on %s", task.kind, listing(names, most=5))
    for column, name in enumerate(names[:5]):
        classes = enumerate(task.classes[column][:_FEW_CLASSES] if task.classes else ())
        counts = [f"{(targets[:, column] == code).sum():,} {label}" for code, label in classes]
        log.info(
            "  %s: %s",
            name,
            ", ".join([*counts, f"{np.isnan(targets[:, column]).sum():,} missing"]),
        )
    return task, targets


def _kind_of(name: str, labels: Labels, given: TaskKind | None) -> TaskKind:
    known = labels.values[~np.isnan(labels.values)]
    distinct = np.unique(known)
    if not len(known):
        raise KdeckError(f"the column '{name}' has no labels")
    if labels.classes and given == "regression" and len(labels.classes) > 2:
        raise KdeckError(
            f"'{name}' holds words, such as '{labels.classes[0]}', so it is no regression"
        )
    if given or labels.classes:
        return given or ("binary" if len(labels.classes) <= 2 else "multiclass")
    whole = (distinct == distinct.round()).all()
    if np.isin(distinct, (0, 1)).all() or distinct.tolist() in ([-1, 1], [1, 2]):
        return "binary"
    if whole and len(distinct) <= min(_FEW_CLASSES, len(known) / 2):
        raise KdeckError(
            f"'{name}' has only {len(distinct)} different whole numbers, which could be classes or "
            "amounts. Pass --task multiclass or --task regression"
        )
    return "regression"


def read_split(table: Table, column: str) -> Array:
    codes = [_SPLIT_WORDS.get(cell.casefold()) for cell in table.columns[column]]
    for row, code in enumerate(codes):
        if code is None and row not in table.faults:
            raise table.refuse(column, row, "is none of train, valid and test")
    return np.array([UNUSED if code is None else code for code in codes], np.int8)
