"""Removing the last run's summaries, which a run that fails would leave to speak for it."""

import re
from contextlib import suppress
from pathlib import Path

# Each with the words that show it to be ours, since `--out` may be a folder of the user's.
_SUMMARIES = {
    "junit.xml": rb'name="schedcheck"',
    "results.sarif": rb'"name": "schedcheck"',
    "index.html": rb"<title>schedcheck",
    "report.md": rb"\A# (Results|Mutants)\s+[\d,]+ (check|mutant)",
}


def remove_summaries(out: Path) -> None:
    for name, signature in _SUMMARIES.items():
        with suppress(OSError):
            if (out / name).is_file() and re.search(signature, (out / name).read_bytes()):
                (out / name).unlink()
