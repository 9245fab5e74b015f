"""The `schedcheck` command."""
