"""The driver contract, and following an implementation through the spec's states."""
