"""The limits that `LIMITS.steps` holds."""


class StepLimits:
    """How many steps are listed from one state, and how much work that may take."""
