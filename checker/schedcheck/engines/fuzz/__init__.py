"""Hypothesis drives an implementation, and the spec judges each step."""

from schedcheck.engines.fuzz.engine import run

__all__ = ["run"]
