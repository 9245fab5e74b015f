"""Random runs, for sizes that no exhaustive search can finish."""

from schedcheck.engines.simulate.engine import run_together

__all__ = ["run_together"]
