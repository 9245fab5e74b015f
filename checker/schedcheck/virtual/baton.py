"""These names have moved to `scheduler`."""

from schedcheck.virtual.scheduler import ConductedThread, Unconducted, Unwinding

__all__ = ["ConductedThread", "Unconducted", "Unwinding"]
