"""Test paths and Hypothesis drive an implementation, and the spec judges each step."""

from schedcheck.engines.fuzz.engine import run, run_together

__all__ = ["run", "run_together"]
