"""The limits of the conformance monitor, of running a driver, and of reading a log."""


class ConformanceLimits:
    """The limits of the conformance monitor, of running a driver, and of reading a log."""

    # More states than this that fit one history would take too much memory.
    candidates = 100_000
    # Internal steps add no more states beyond this, which leaves room for those of the next event.
    candidates_by_internal_steps = 90_000
    # Internal steps are always followed this deep, which is to their end in most specs.
    internal_depth = 16
    # Beyond that depth, this many are followed in the hope of reaching their end.
    internal_steps = 5_000
    # Before an event is reported as unexplained, it is tried again with each of these budgets.
    internal_steps_of_retries = (100, 1_000, 10_000, 200_000)
    # Runs report the same data again and again, so this many comparisons with it are kept.
    remembered_comparisons = 50_000

    # In a wide state, an action is given up on after this many draws that find no allowed call.
    draws_for_a_call = 4
    # A loop is replayed this often, since the code may count its tries where the spec does not.
    loop_rounds = 20
    # Threads, tasks and timers that outlive a run are waited for, in case they fail. Some never
    # end, so all those that run the same function share this many seconds, across all runs.
    seconds_for_leftover_work = 0.5
    # A program that has closed its output gets this many seconds to exit, so that its status shows.
    seconds_to_exit = 1

    # A report shows at least this many of a log's last steps. Older ones are dropped for memory.
    kept_log_steps = 100
    # A log may have a new key on every line, and more warnings than this would not be read.
    log_warnings = 20
