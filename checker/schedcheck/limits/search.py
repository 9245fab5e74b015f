"""The limits of the explorer, its cross-check, random runs and shrinking.

Work is in the kernel's units, of which it does about ten million in a second, unless the name of a
limit says that it is the evaluator's.
"""


class SearchLimits:
    """The limits of the explorer, its cross-check, random runs and shrinking."""

    # The explorer.

    # A graph may never end, so it is searched for loops once it has this many states.
    states_before_loop_search = 500_000
    # It is searched again whenever it has grown by this factor, which keeps the total cost linear.
    growth_between_loop_searches = 4
    # A search with a limit on memory first looks at its size after this many states.
    states_before_memory_check = 100
    # A history that grows for ever takes much memory for little work, so a budget of work alone
    # would not end its search.
    value_bytes = 256 << 20
    # Under a VIEW, a loop of the graph is followed this often to find a loop of real states.
    rounds_to_close_a_loop = 20
    # The kernel has one bit of a word for each `<>` formula that an automaton may postpone.
    postponed_formulas = 64
    # A search in the evaluator that has no budget of its own ends after this much work.
    evaluator_search_work = 100_000_000
    # A graph for an analysis gets this much work for each state, so that costly states end it.
    graph_work_per_state = 2_000
    # The evaluator is slower, so beyond this many states it explores only a share of that graph.
    evaluator_graph_states = 1_000
    # A constant that takes more work to evaluate is analysed for symmetry part by part.
    evaluator_work_for_a_constant = 200_000
    # So is a larger set, since each permutation would have to rename all of it.
    renamed_set_members = 10_000

    # Symmetry.

    # Trying each permutation of a group this small is quicker than sorting and refining.
    listed_permutations = 48
    # TLC's count under a VIEW depends on the image that it takes, and only trying all finds that.
    listed_permutations_with_a_view = 720
    # Renaming a value takes the evaluator as long as listing so many members of a set.
    evaluator_work_to_rename = 3
    # A search with fewer steps than this ends sooner than a symmetry could be found.
    steps_before_symmetry = 100_000
    # A smaller group saves less than the canonical forms cost.
    least_useful_group = 4
    # So does any group, if after those steps its orbits have fewer states than this on average.
    least_useful_orbit = 1.5
    # Each call is analysed anew, so nested operators can make the types cost more than a search.
    typed_nodes = 200_000
    # A constant that takes more work is typed part by part, so that a search does not wait for it.
    evaluator_work_to_type_a_constant = 20_000
    # The constants are tested under so many renamings. Values that are left over are not permuted.
    renamed_constants = 5_000
    # Each state costs time for every permuted value, even for one that is not in it.
    permuted_values = 1_024
    # Where sets can only be permuted together, so many permutations are tried and so many kept.
    tried_permutations = 2_000
    found_permutations = 240

    # The cross-check, which must stay a small part of the search that it checks.

    # The evaluator has this much work for a sample, which takes about a seventh of a second.
    evaluator_cross_check_work = 125_000
    # It has this much in all for a graph that is small enough to be searched again.
    evaluator_repeat_work = 400_000
    # If the deepest state takes all the work, the shallowest ones get it again, divided by this.
    cross_check_second_try_divisor = 3
    # It has one more unit for so many steps of the search, which take the kernel ten times as long.
    steps_for_a_unit_of_cross_check = 100
    # Reading a member of one of the kernel's sets takes as long as so many units.
    evaluator_work_to_read = 5
    # The evaluator repeats a search of at most so many states, steps, and values tried by Init.
    repeated_states = 1_000
    repeated_steps = 10_000
    repeated_initial_picks = 20_000
    # It repeats the search for loops up to this many pauses, of which one comes every 64 edges.
    repeated_loop_pauses = 500
    # Of any search it checks a sample of so many states, steps, and initial states.
    sampled_states = 32
    sampled_steps = 600
    sampled_initial_states = 8
    # Under a symmetry that was found, it also checks a renaming of so many of those states.
    renamed_states = 4

    # Random runs.

    # `simulate` ends after this many runs or this much work, unless it is given a number of runs.
    simulated_runs = 100_000
    simulation_work = 100_000_000
    # A longer run seldom reaches anything that many short ones do not.
    simulated_steps = 200
    # A run that is printed should fit on a screen or two.
    shown_steps = 20
    # One run that is very costly must not use up the budget of all the others.
    run_work = 100_000_000
    # All the runs that were given up on share this much to decide them after all.
    undecided_runs_work = 50_000_000
    evaluator_undecided_runs_work = 10_000_000
    # The evaluator has this much to meet the error at which the kernel stopped, and to name it.
    evaluator_work_to_meet_an_error = 20_000_000
    # The kernel never frees a value, so random runs take a new kernel once it holds this much.
    run_value_bytes = 128 << 20
    # Or once they take this share of its memory, which their table and the memos need too.
    run_value_share = 0.2
    # A run that looks for a fair loop takes each of these numbers of arbitrary steps in turn.
    steps_before_a_fair_run = (2, 4, 8, 16, 32, 200)
    # It then takes up to this many fair steps, which is enough for a few steps of each node.
    fair_steps = 500

    # Shrinking a random run. The run is a counterexample already, so these only bound its length.

    # One round of shrinking replays so many steps, and so many more for each step of the run.
    replayed_steps = 100_000
    replays_of_a_step = 200
    # The search for a shorter run among the run's own choices ends at one of these.
    shortening_states = 200_000
    shortening_work = 50_000_000
    shortening_tries = 1_000_000
    # That search is made once for each of these. It also tries every member of a set this small.
    shortening_set_sizes = (0, 9)
