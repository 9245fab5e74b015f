"""`eval` and `step`: looking at a spec's values and steps while it is being written."""
