"""The limits that `LIMITS.running` holds."""


class RunningLimits:
    """The limits on processes, TLC's runs, mutation and the search for what never happens."""

    # Each worker may hold a JVM, so there is at most one for this much memory.
    worker_bytes = 1 << 30
    # TLA+ recurses where Python would loop, so a worker's threads get a stack this large.
    stack_bytes = 1 << 30
    # Python refuses a larger one on Windows.
    stack_bytes_on_windows = 255 << 20
    # This many Python frames fit in the whole stack.
    worker_recursion = 200_000
    # The process that plans and starts the workers has only the usual small stack.
    planning_recursion = 10_000
    # A violation cannot be reported until it is confirmed and written, and a new process must load
    # its checkpoint. Each of these has this long, however short `--timeout` is.
    least_stage_seconds = 30.0
    # A check that spent more than this share of its time on shared work is tried again alone.
    shared_time = 0.1
    # The explorer stops this long before `--timeout`, so that it can say how far it came.
    seconds_to_answer = 1.0
    # A Dask scheduler has this long to answer.
    connecting_seconds = 10
    # A cluster that has had no worker for this long is given up.
    idle_cluster_seconds = 60
    # Reading a longer trace from the cache would take as long as finding it again.
    cached_trace_characters = 2_000_000

    # The evaluator explores beside TLC with this much work, which is tens of thousands of steps.
    second_opinion_work = 3_000_000

    # A VIEW often hides what grows without bound, so a search without it ends at this many states.
    unviewed_states = 2_000_000
    # Where a reduction is not shown to be sound, a search without it takes about a second.
    unreduced_work = 10_000_000
    # Where a property reads what the VIEW hides, that search is more likely to find something.
    unviewed_work = 50_000_000
    # It then gets this much more for each state of the reduced graph.
    unviewed_work_for_a_state = 500

    # Each design is searched to each of these sizes before any goes further, since most designs use
    # all their actions soon.
    vacuity_rounds = (1_000, 30_000, 1_000_000)
    # A round has this much work, so that a spec with costly states cannot hold up the gate.
    vacuity_work = 10_000_000
    # It has this much more for each state that it may visit.
    vacuity_work_for_a_state = 200

    # Mutation keeps the spec's steps in Python, so it takes no larger spec than this.
    mutation_states = 2_000_000
    # It has this much work to find out whether the spec is finite without its VIEW.
    mutation_unviewed_work = 20_000_000
    # A mutant may be endless. It may have this many times the spec's states, and some to spare.
    mutant_growth = 4
    mutant_spare_states = 50_000
    # The same holds for its work.
    mutant_work_growth = 40
    mutant_spare_work = 50_000_000
