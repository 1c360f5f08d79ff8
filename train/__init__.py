"""Cache in, model out: stream decks, train k-Reconstruction GNNs and use them."""
