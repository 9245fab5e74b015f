"""The ways to run a spec: the Python evaluator, the native kernel, and the encoding for Z3."""
