"""The limits of proofs for every size. They decide only whether a proof is found."""


class EverySizeLimits:
    """How much is translated, sampled, learnt and checked. Work is in the units of `z3.py`."""

    # `--for-all` gives up after this much work, which takes three to five minutes.
    work = 200_000_000
    # Plain `prove` spends this much on it, before it turns to the given size alone.
    work_as_a_turn = 8_000_000
    # It does so if some set has this many members. With fewer, the given size is as quick.
    least_opened = 6

    # The translation.
    # This many terms take about 1 GB.
    terms = 2_000_000
    # Each branch of an action has obligations of its own.
    branches = 400
    # A recursion that is not a sum is unrolled. A deeper one most likely depends on the size.
    recursion_depth = 24
    # One over a queue is unrolled for this many items, and the proof must show that to be enough.
    unwound_items = 3
    # This many integers are taken one by one, which needs no quantifier.
    listed_integers = 16
    # A set that is a member of another has a pattern for each subset of its optional members.
    optional_members = 5
    # A quantifier takes the subsets of this many values one by one.
    quantified_members = 3
    # The evaluator may do this much work on a constant, and a larger set is translated as written.
    constant_work = 100_000
    constant_set = 16

    # Showing an obligation for every size.
    # A question that needs more than a few seconds is left unsettled.
    question_rlimit = 3_000_000
    # With quantifiers, Z3 answers at once or not at all.
    quantified_rlimit = 1_500_000
    # But where they range over counts, it has a case for each region of a Venn diagram. Its time
    # then varies so much with its random choices that it pays to start again.
    counting_rlimits = (1_500_000, 2_000_000, 3_000_000)
    # Z3 gets the quantifiers once a question has taken this much work without them. It gets them
    # first, once that would have saved as much.
    patience = 2_000_000
    # It is told of a Venn diagram with up to this many regions.
    regions = 100
    # Terms that only a third instantiation makes are seldom needed, and they multiply.
    generations = 3
    instances = 3_000
    # In each generation, this many of Z3's examples may call for witnesses or facts about sums.
    rounds = 20
    # Sums under quantifiers multiply too.
    sums = 200
    # A sum is split at the terms that an obligation mentions, and each pair of them is compared.
    split_points = 8
    # Three sums make a majority argument, and four a conservation law with three phases.
    combined_sums = 4
    combinations = 5_000

    # Samples.
    # Learning starts at this size, if the given one is larger. Most clauses speak of two nodes.
    smallest_size = 2
    # A tree needs more vertices to have each level.
    smallest_tree = 4
    # For each size that is learnt from: the most states to explore, and the most to keep.
    samples = ((30_000, 2_500), (30_000, 1_500), (5_000, 800))
    # The explorer may do this much work for each of those states.
    work_per_state = 2_000
    # Where it does not finish, random runs start from this many states, and take this many steps
    # for each sample, within this work.
    starts = 200
    steps_per_sample = 10
    run_work = 20_000_000
    # Sizes are tried up to this far beyond the given one, both for samples and for a bug.
    largest_size = 130
    # A bug is looked for at each of this many sizes, and then at sizes that grow by half.
    consecutive_sizes = 10
    # At each of them the explorer visits this many states, and random runs this many more.
    searched_states = 20_000
    searched_samples = 3_000

    # The subsets of a set are listed only if it has at most this many members.
    listed_subsets = 7

    # Learning.
    # The shapes are guessed this many times, each time with the values that the last one missed.
    widenings = 3
    # At one size, a counterexample is found quickly, and that there is none need not be shown.
    instance_rlimit = 300_000
    # At one size, a queue is this long at most, or else as long as there are nodes.
    instance_length = 3
    # Each further variable multiplies the rows of a table by the number of nodes.
    variables_per_domain = 2
    clause_variables = 4
    rows = 12_000
    # A longer clause most likely describes the samples and not the spec.
    clause_literals = 6
    # A clause of this cost is taken without trying more variables. A plain literal costs 1.
    good_clause = 2.4
    # If the best clause costs more than this, more kinds of feature are tried first.
    poor_clause = 4.5
    # A table has at most this many choices of nodes for each state.
    bindings = 400
    # The search for a clause tries this many choices of nodes, and keeps this many partial clauses.
    cubes = 30
    beam = 12
    # Each feature is computed on every sample, and each linear form is tried on every cube.
    features_per_variable = 400
    item_pairs = 24
    counted_tests = 16
    counted_pairs = 8
    quantified_tests = 60
    summed_numbers = 10
    linear_forms = 3_000
    # This many states are listed from a state that no clause rules out.
    assumed_states = 60

    # The last stage, at each of its two sizes.
    checked_states = 100_000
    checked_samples = 1_500
    # The steps of this many states are listed, and a few of each action are put to Z3.
    stepped_states = 60
    compared_actions = 20
    compared_steps = 1
    # So are the values of this many expressions of the spec.
    compared_parts = 40
    # A wrong formula contradicts a concrete step after few instantiations, if at all.
    compared_generations = 1
