"""The native explorer searches every state, and the evaluator keeps it honest."""

from schedcheck.engines.explore.engine import run, run_together

__all__ = ["run", "run_together"]
