"""Running checks side by side, within their limits."""
