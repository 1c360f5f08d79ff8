"""Side-by-side timings against PyG. Run `python -m benchmarks --help`."""
