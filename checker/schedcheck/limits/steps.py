"""The limits that `LIMITS.steps` holds. A unit of work is a member of a set that is listed."""


class StepLimits:
    """How many steps are listed from one state, and how much work that may take."""

    # A state with this many steps is wide. There it is cheaper to look for one action's steps, or
    # to draw one, than to list them all.
    listed = 500
    # This is about a tenth of a second. A listing that takes more gives way to a narrower question.
    quick_work = 200_000
    # This is for a listing that has nothing cheaper to give way to.
    patient_work = 20_000_000
    # The kernel may try this many choices for each step that it lists, since most lead to none.
    tries_for_a_step = 20
    # To draw a step, the kernel tries this many choices of each action. The evaluator cannot choose
    # at random, and draws from this many of the first steps.
    tries_for_a_draw = 2_000
    # One draw can miss every step of a state that has too many choices to list. So a state is
    # listed to show a deadlock only after this many draws have found nothing.
    draws_before_listing = 32
    # Past its false guards an action has far more ways than steps, so only the first are kept.
    forced_ways = 50
    # Past a false guard a recursive action may never end, so its parts are followed only this deep.
    forced_depth = 40
    # What is known of this many states is kept, since a driver's runs visit the same ones again.
    remembered_states = 20_000
    # A process works on one or two specs at a time, and each compiled kernel takes memory.
    remembered_kernels = 2
    # A log's lines are matched against the same few sets, so this many sets keep their index.
    remembered_indexes = 32
    # This is more parts than the actions of one spec have.
    remembered_parts = 10_000
    # This many states near the start show what kinds of values a spec's variables hold.
    sampled_states = 2_000
    # Only this many steps of each are followed, so that the sample is more than one step deep.
    sampled_steps = 200
    # `step` shows this many initial states, and this many steps of each action, until `more`.
    shown = 50
    # It may spend this much on each, since millions of choices may lead nowhere or to one state.
    work_for_a_shown_step = 20_000
    # A typed action gets less for each, since the interpreter is slower than compiled code.
    work_for_a_typed_step = 2_000
