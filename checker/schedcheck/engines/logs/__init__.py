"""Is a recorded run allowed by the spec?"""

from schedcheck.engines.logs.engine import run

__all__ = ["run"]
