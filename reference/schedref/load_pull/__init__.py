"""Polling nodes for their load from a second thread, after Ray's GCS."""
