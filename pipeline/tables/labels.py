"""Read a column of labels. Nothing doubtful becomes a number or a gap."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from pipeline.graphs import Array
from pipeline.sources.options import Censored
from pipeline.tables.table import Table

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"}
# Gaps among numbers, but classes among words, as in none/mild/severe or -/+.
_MISSING_OR_CLASS = {"none", "-"}
_OPPOSITES = (
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("inactive", "active"),
    ("negative", "positive"),
    ("neg", "pos"),
)
_NEGATIVE = re.compile(r"(non|not|no |un|in).*|.*-|low|none|decoy")
_TRUTH = {word: float(value) for pair in _OPPOSITES for value, word in enumerate(pair)}
_NUMBER_LIKE = re.compile(
    r"(?P<bound>[<>≤≥]=?)? *(?P<number>[+-]?[.,]?[0-9][0-9., ]*(e[+-]?[0-9]+)?)"
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}([{thousands} ][0-9]{{3}})+"
    return re.compile(rf"[+-]?({whole})([{decimal}][0-9]*)?(e[+-]?[0-9]+)?")


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


class Labels(NamedTuple):
    """`values` is NaN where a label is missing. For a column of words, it indexes `classes`."""

    values: Array
    classes: tuple[str, ...] = ()


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().replace("\N{MINUS SIGN}", "-")


def label_words(table: Table, column: str) -> dict[str, int]:
    """How often each cleaned label occurs."""
    counts: Counter[str] = Counter()
    for cell, count in Counter(table.columns[column]).items():
        counts[_clean(cell)] += count
    words = {word: count for word, count in counts.items() if word not in _MISSING}
    rest = {word: count for word, count in words.items() if word not in _MISSING_OR_CLASS}
    return (
        rest
        if not rest or is_numeric(rest) or (len(rest) > 1 and is_true_or_false(rest))
        else words
    )


def is_numeric(words: dict[str, int]) -> bool:
    """Whether most labels start as numbers do, so that the rest are mistakes and not classes."""
    return 2 * sum(n for word, n in words.items() if _NUMBER_LIKE.match(word)) > sum(words.values())


def is_true_or_false(words: dict[str, int]) -> bool:
    return all(word in _TRUTH or word in ("0", "1", "0.0", "1.0") for word in words)


def read_labels(table: Table, column: str, censored: Censored | None, as_classes: bool) -> Labels:
    cells = ["" if row in table.faults else c for row, c in enumerate(table.columns[column])]
    cleaned = {cell: _clean(cell) for cell in dict.fromkeys(cells)}
    words, classes = label_words(table, column), tuple[str, ...]()
    spelling = {word: cell for cell, word in reversed(cleaned.items()) if word in words}
    if is_true_or_false(words) and not all(map(_NUMBER_LIKE.fullmatch, words)):
        value_of = {word: _TRUTH[word] if word in _TRUTH else float(word) for word in spelling}
        classes = next((pair for pair in _OPPOSITES if set(words) <= set(pair)), ("0", "1"))
    elif all(map(_NUMBER_LIKE.fullmatch, spelling)) or not (as_classes or _are_classes(words)):
        value_of = _numbers(table, column, spelling, censored)
    else:
        ordered = sorted(spelling)
        if len(ordered) == 2:  # the second is the positive class
            ordered.sort(key=lambda word: not _NEGATIVE.fullmatch(word))
        value_of = {word: float(code) for code, word in enumerate(ordered)}
        classes = tuple(spelling[word] for word in ordered)
    return Labels(np.array([value_of.get(cleaned[cell], np.nan) for cell in cells]), classes)


def _are_classes(words: dict[str, int]) -> bool:
    return not is_numeric(words) and not any(
        re.match("[<>≤≥]=? *[+-]?[.0-9]", word) for word in words
    )


def _numbers(
    table: Table, column: str, spelling: dict[str, str], censored: Censored | None
) -> dict[str, float]:
    def refuse(word: str, reason: str) -> Exception:
        return table.refuse(column, table.columns[column].index(spelling[word]), reason)

    numbers = {}
    for word in reversed(spelling):
        if not (match := _NUMBER_LIKE.fullmatch(word)):
            raise refuse(word, "is not a number. Correct it, or leave the cell empty")
        if match["bound"] and not censored:
            raise refuse(
                word, "is a bound, not a value. Pass --censored bound or --censored missing"
            )
        if not match["bound"] or censored == "bound":
            numbers[word] = match["number"]

    # The whole column decides whether its decimal mark is the point or the comma.
    not_point, not_comma = (
        [word for word, text in numbers.items() if not pattern.fullmatch(text)]
        for pattern in (_WITH_POINT, _WITH_COMMA)
    )
    if not_point and not_comma:
        rarer = min(not_point, not_comma, key=len)[0]
        raise refuse(rarer, "is not written like the column's other numbers")
    if not not_point and not not_comma:
        unusual = "." if table.decimal_commas else ","
        if doubtful := [word for word, text in numbers.items() if unusual in text]:
            raise refuse(
                doubtful[0],
                "could be thousands or a decimal. Save with a fourth decimal, or no separator",
            )
    comma = bool(not_point) or (not not_comma and table.decimal_commas)
    plain = str.maketrans(",", ".", ". ") if comma else str.maketrans("", "", ", ")
    return {word: float(text.translate(plain)) for word, text in numbers.items()}
