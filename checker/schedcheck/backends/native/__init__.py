"""The compiler from a spec to a compact program, and the kernel in C that runs it."""
