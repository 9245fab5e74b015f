"""Why a counterexample fails: the false part of its property, its race, and its story."""
