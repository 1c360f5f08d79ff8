"""The peers that are timed as whole processes. Each imports only what its job needs."""
