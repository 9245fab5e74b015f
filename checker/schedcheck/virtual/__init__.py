"""This package implements virtual time, for `schedcheck.aio` and `schedcheck.threads`."""
