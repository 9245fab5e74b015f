"""The intermediate representation (IR) splits an action into guards, choices and assignments.

Each part knows which variables it reads and writes.
"""
