"""The conformance monitor, which holds the states of the spec that fit a history of events."""
