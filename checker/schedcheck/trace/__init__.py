"""The one trace type of all engines: confirming it, explaining it, and saving it."""
