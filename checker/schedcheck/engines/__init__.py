"""Each engine has `run(check, progress)`, which returns an `Outcome`."""
