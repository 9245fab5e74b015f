"""Deleting cloud nodes in parallel, after Ray's GCP node provider."""
