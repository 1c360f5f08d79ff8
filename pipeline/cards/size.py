"""k: how many vertices a card keeps."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from pipeline.errors import KdeckError


@dataclass(frozen=True)
class CardSize:
    """A rule from a graph's n to its cards' k. `str` gives its one canonical spelling."""

    rule: Literal["delete", "keep", "half"]
    amount: int = 0

    @classmethod
    def parse(cls, k: "str | int | CardSize") -> "CardSize":
        text = str(k).replace(" ", "").lower()
        if text in ("half", "n/2"):
            return cls("half")
        if match := re.fullmatch(r"n(?:-([0-9]{1,9}))?", text):
            return cls("delete", int(match[1] or 0))
        if re.fullmatch(r"[0-9]{1,9}", text) and int(text) > 0:
            return cls("keep", int(text))
        raise KdeckError(f"k is '{k}'; use n-1, n-2 or any n-L, half, a positive size, or n")

    def __str__(self) -> str:
        if self.rule == "delete":
            return f"n-{self.amount}" if self.amount else "n"
        return "half" if self.rule == "half" else str(self.amount)

    @property
    def is_whole_graph(self) -> bool:
        return self.rule == "delete" and self.amount == 0

    def vertices(self, n: int) -> int:
        """k for a graph on n vertices. A graph too small for the rule is its own only card."""
        k = {"delete": n - self.amount, "keep": self.amount, "half": (n + 1) // 2}[self.rule]
        return k if 1 <= k <= n else n

    def deck_size(self, n: int) -> int:
        return math.comb(n, self.vertices(n))

    def cards_dealt(self, n: int, cards: int | None) -> int:
        """How many cards a graph gets when `cards` are asked for; None asks for all."""
        return self.deck_size(n) if cards is None else min(cards, self.deck_size(n))
