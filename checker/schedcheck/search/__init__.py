"""Exhaustive search: every state, and every fair loop."""
