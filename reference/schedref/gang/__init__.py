"""All-or-nothing binding of executors to sessions, after Flame."""
