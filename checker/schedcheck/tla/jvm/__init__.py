"""This package runs SANY and TLC through JPype, in a child process."""
