"""A model checker for cluster schedulers and autoscalers.

The public Python surface is `Refused`. Everything else is private and may change.
"""

__all__ = ["Refused"]


class Refused(Exception):
    """Raised by a driver's method when the code declines a `guarded` action."""
