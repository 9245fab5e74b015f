"""A backend runs a spec: the Python evaluator, the native kernel, or the encoding for Z3."""
