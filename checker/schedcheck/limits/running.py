"""The limits that `LIMITS.running` holds."""


class RunningLimits:
    """The limits on processes, TLC's runs, mutation and the search for what never happens."""
