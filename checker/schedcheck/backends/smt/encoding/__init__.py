"""Running the syntax tree on symbolic values, which builds a Boolean circuit.

From the bottom up: `circuit`, `words`, `numbers`, `values`, then an operator family in each of
`sets`, `functions` and `sequences`, then `expressions` and `actions`.
"""
