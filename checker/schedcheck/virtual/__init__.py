"""Virtual time: what `schedcheck.aio` and `schedcheck.threads` are made of."""
