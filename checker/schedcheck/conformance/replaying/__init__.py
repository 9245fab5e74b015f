"""Running a fixed list of calls on a driver, such as those of a counterexample or a kept test."""
