"""Searching a spec's states: exhaustively, for fair loops, and by random runs.

`breadth_first`, `walker` and `shrinker` know nothing of TLA+, and every other package uses them.
`exhaustive` runs the kernel's search, and `reference` is the search in Python that checks it.
"""
