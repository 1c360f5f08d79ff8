"""From a cache to tensors: order, prefetch and batches."""
