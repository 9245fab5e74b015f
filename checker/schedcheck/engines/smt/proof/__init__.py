"""Proving safety for every depth, at given constants.

What must be trusted is small: the encoding, `frames` and `cases`, the abstract domains' encoding,
and `recheck`, which proves a `certificate`. `spot_check` tests that part against the kernel and the
evaluator.

Everything else only makes guesses. `methods` gives the explorer and induction their turns, and
`attempt` orders one try at induction. `prover` strengthens the properties until `induction`
succeeds, with clauses that `learner` builds from the `vocabulary` and from samples.
"""
