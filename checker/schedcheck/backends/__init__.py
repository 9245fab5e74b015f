"""The two ways to run a spec on concrete states: the Python evaluator, and the native kernel."""
