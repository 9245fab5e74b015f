"""Scripts that measure schedcheck. Each prints the table that docs/benchmarks.md shows."""
