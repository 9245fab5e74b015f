"""TLC explores every state, and the evaluator keeps it honest."""

from schedcheck.engines.tlc.engine import run

__all__ = ["run"]
