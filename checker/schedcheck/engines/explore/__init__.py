"""The native explorer searches every state, and the evaluator keeps it honest."""

from schedcheck.engines.explore.engine import run_together

__all__ = ["run_together"]
