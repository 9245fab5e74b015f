"""Z3 searches and proves a finite-domain translation of the syntax tree."""

from schedcheck.engines.smt.engine import maximize, prove, run, run_together

__all__ = ["maximize", "prove", "run", "run_together"]
