"""Test paths: sequences of calls, taken from the state graph, that cover its edges."""
