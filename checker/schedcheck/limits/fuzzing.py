"""The limits that `LIMITS.fuzzing` holds."""


class FuzzingLimits:
    """How many runs the fuzzer makes, and how it picks its test paths."""
