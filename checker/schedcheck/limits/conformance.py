"""The limits that `LIMITS.conformance` holds."""


class ConformanceLimits:
    """The limits on following a driver or a log through the spec."""
