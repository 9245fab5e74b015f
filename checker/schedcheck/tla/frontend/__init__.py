"""This front end reads everyday TLA+ without a JVM, and leaves every other spec to SANY.

It builds the graph that the embedded SANY would, and it reports no errors. At a mistake, or at a
rare construct, it raises `LeftToSany`, so SANY alone decides what is wrong and says why. Proofs are
parsed and then dropped, since no engine uses them.

The stages are `tokens`, `modules` (with `expressions` and `proofs`), `resolution` and `levels`.
`reading` runs them.
"""


class LeftToSany(Exception):
    """The spec has a mistake, or a construct that only SANY reads. The message is for debugging."""
