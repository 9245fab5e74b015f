"""The steps from a state that fit a pattern, within a budget, and whether that is all of them."""
