"""Results for people: the terminal, and the files under `--out`."""
