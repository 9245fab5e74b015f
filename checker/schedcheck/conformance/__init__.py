"""Checking real code against a spec.

`monitoring` decides whether a history of events is one that the spec allows, for drivers and logs
alike. `driver` runs a driver class or a program, and feeds what it does to a monitor. `replaying`
runs a fixed list of calls, and `paths` takes such lists from the spec's state graph.
"""
