"""Releasing part of a job in a resource tree, after Fluxion."""
