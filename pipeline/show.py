"""A picture of a graph and its stored cards."""

from pathlib import Path

import numpy as np

from pipeline import drawing
from pipeline.cards.size import CardSize
from pipeline.store.reader import Dataset


def show_deck(dataset: Dataset, graph: int, k: CardSize, output: Path, most: int = 11) -> None:
    graphs, deck, _ = dataset.read(k, np.array([graph]))
    layout = drawing.lay_out(graphs, dataset.graphs.features)
    cards = deck.masks(0, len(layout.positions))
    shown = np.unique(np.linspace(0, len(cards) - 1, most).round().astype(int))
    figure, (first, *rest) = drawing.panels(1 + len(shown), inches=3.6)
    drawing.draw(first, layout, f"{dataset.name}, graph {graph}", fills="#ffe8a3")
    for axes, card in zip(rest, shown, strict=True):
        title = f"card {card + 1} of {len(cards)}, k = {k}"
        drawing.draw(axes, layout, title, np.where(cards[card], "#cfe3f7", "white"), cards[card])
    drawing.save(figure, output)
