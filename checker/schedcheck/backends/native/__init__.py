"""This package compiles a spec to a compact program, and holds the kernel in C that runs it."""
