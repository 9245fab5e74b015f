"""Results for people: the terminal, Markdown, and the files under `--out`."""
