"""What is read from a spec's state graph: mutation, vacuity, coverage and test paths."""
