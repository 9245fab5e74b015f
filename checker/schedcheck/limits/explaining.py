"""The limits that `LIMITS.explaining` holds."""


class ExplainingLimits:
    """How much work an explanation may take. Reaching a limit makes it say less."""
