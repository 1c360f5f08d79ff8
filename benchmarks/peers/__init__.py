"""The peers that are timed as whole processes."""
