"""Running a driver, which is a Python class or a program, and noticing how it fails."""
