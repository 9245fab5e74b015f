"""This package reads TLA+: the parser, the syntax tree, values and `.cfg` files."""
