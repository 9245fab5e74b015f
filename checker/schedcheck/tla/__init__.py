"""TLA+ itself: parsing, the syntax tree, values, `.cfg` files and the evaluator."""
