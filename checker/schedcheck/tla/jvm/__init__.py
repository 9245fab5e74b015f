"""SANY and TLC, hosted by JPype in a child process."""
