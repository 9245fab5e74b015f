"""The limits that `LIMITS.language` holds."""


class LanguageLimits:
    """How large a spec, a value or a compiled program may be."""
