"""The limits that `LIMITS.explaining` holds. Work is counted on the evaluator's meter."""


class ExplainingLimits:
    """How much work an explanation may take. Reaching a limit makes it say less."""

    # Each stage has this much, a few seconds, so that explaining never outlasts a large search.
    work = 2_000_000
    # The search of the runs that could have followed gets this fraction of a stage's work.
    futures_divisor = 8
    # Each other design gets less, since a model may have many.
    contrast_work = 500_000
    # This many calls are made on a driver in all the swaps together, since real code is slow.
    driver_steps = 2_000
    # If more runs fit the same actions, the actions no longer describe one story.
    runs = 500
    # The runs that could have followed are kept in a graph with at most this many nodes.
    future_points = 600
    # A way out of a loop that is further than this many states explains little.
    way_out_states = 100
    # This many calls are followed in one step. A later one counts as reading all that it can.
    footprint_calls = 400
    # The scenes of one story hold this many characters of values, so that its page still opens.
    value_characters = 1_000_000
    # Several engines find the same run, so this many stories are kept.
    remembered_stories = 64
    # A run of the gate has fewer specs than this in one process.
    remembered_specs = 64
    # Looking for a race judges the same steps in many orders, so this many truths are kept.
    remembered_truths = 10_000
