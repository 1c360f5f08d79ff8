"""Card sizes, sampling, expansion and colour refinement: compiled kernels, no I/O."""
