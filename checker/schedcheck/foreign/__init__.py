"""Data from outside the spec, such as a driver's state or a log, read by the spec's values."""
