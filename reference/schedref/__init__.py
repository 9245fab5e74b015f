"""Reference implementations of the built-in protocols, each with its driver."""
