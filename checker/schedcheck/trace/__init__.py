"""The one trace type of all engines: confirming it, saving it, and matching foreign data."""
