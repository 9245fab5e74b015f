"""Scripts that keep this repository's generated files."""
