"""Predictions, embeddings and explanations from a run folder alone."""
