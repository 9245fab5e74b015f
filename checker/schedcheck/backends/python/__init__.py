"""The evaluator: the syntax tree compiled to Python, and what is built on it."""
