"""Checking that the spec allows a run which a log has recorded."""

from schedcheck.engines.logs.engine import run

__all__ = ["run"]
