"""Analyses of how much a spec's properties say: mutation and vacuity."""
