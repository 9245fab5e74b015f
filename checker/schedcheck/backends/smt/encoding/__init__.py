"""The translation of TLA+ for Z3: symbolic execution of the syntax tree, which builds a circuit.

As in Kodkod and Rosette, a symbolic value is made of literals over a finite universe, and the two
sides of a branch are merged into one value. What stays true: wherever no problem is reported
(problems.py), a symbolic value is the evaluator's value.

From the bottom up, `circuit` has the gates, `words` and `numbers` the integers, and `values` what
all kinds share. `sets`, `set_choices`, `functions` and `operators` have the operators.
`calls`, `expressions` and `actions` walk the tree. `rewritings` lists the optimisations.
"""
