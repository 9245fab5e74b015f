"""The one trace type of all engines, and how a trace is confirmed, saved and loaded."""
