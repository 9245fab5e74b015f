"""The spec on symbolic states: its encoding as a circuit, and Z3 to solve that."""
