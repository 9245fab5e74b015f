"""What a proof claims, with nothing of how it was found."""

from collections.abc import Sequence
from dataclasses import dataclass

from schedcheck.engines.smt.proof.abstract_domains import AbstractDomain
from schedcheck.engines.smt.proof.predicates import Orbit


@dataclass(frozen=True)
class Certificate:
    """A k-inductive invariant: the check's properties, a domain for each variable, and clauses."""

    k: int
    domains: Sequence[AbstractDomain]
    orbits: Sequence[Orbit]


class ProofRejected(Exception):
    """The last stage disagrees with the prover, which is a fault in schedcheck.

    It is no `CheckerError`, so that a caller which gets round a failed attempt cannot hide it.
    """
