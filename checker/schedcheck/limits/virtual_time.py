"""The limits on a driver's threads and tasks in virtual time."""


class VirtualTimeLimits:
    """When code under test is taken to be stuck. It is then reported as stalled."""

    # A heartbeat would keep the clock moving for ever while a call waits for something else.
    clock_jumps = 20_000
    # An event loop that is not idle after this many iterations has a task that spins.
    loop_iterations = 100_000
    # Threads that call sleep(0) this often without all blocking are spinning.
    yields = 10_000
    # A thread that stays at one instruction for this many real seconds is blocked in code that is
    # not patched. Only the real clock can tell that.
    blocked_seconds = 5.0
    # At the end of a run, a thread that catches its unwinding this often is abandoned.
    unwindings = 100
    # At the end of a run, a task that survives this many cancellations is abandoned.
    cancellations = 10
