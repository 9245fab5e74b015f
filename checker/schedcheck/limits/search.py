"""The limits that `LIMITS.search` holds."""


class SearchLimits:
    """The limits of the explorer, its cross-check, random runs and shrinking."""
