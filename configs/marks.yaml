# Each card keeps the whole graph, with a mark on the vertices that it leaves out, as in later
# subgraph GNNs. It trains on the same decks. Use it where rings or distances decide the label.
model: {left_out: mark}
