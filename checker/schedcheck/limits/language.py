"""The limits on reading a spec, on its values, and on compiling and running it."""


class LanguageLimits:
    """How large a spec, a value or a compiled program may be.

    The kernel cannot read these. Its own limits are constants at the top of its C files.
    """

    # A larger module, `.cfg` file or manifest is most likely the wrong file.
    source_bytes = 4 << 20
    # A trace or a data file is read whole, and takes several times its size in memory.
    data_bytes = 256 << 20
    # A line of a log, or a driver's answer, is held whole. One with no end must not fill memory.
    line_length = 64 << 20
    # Every stage recurses over an expression, and has stack for this many levels.
    expression_depth = 3_000
    # A literal value is read recursively, within Python's usual recursion limit.
    literal_depth = 200
    # Each ENABLED or temporal operator gets its own copy of the definitions under it, so a
    # recursion through one would never end.
    temporal_nesting = 50
    # TLC builds no larger set. MAX_SET_SIZE in the kernel's values.h must be the same.
    set_members = 1_000_000
    # A filter may go through a set this large. The kernel's closures.c has the same number.
    streamed_members = 100_000_000
    # A longer interval is kept as its two ends. The kernel's sets.c has the same number.
    built_interval = 512
    # This many members of a finite set are tried as witnesses that two infinite sets differ.
    witnesses = 16
    # Each constant gets this much work to compute its strings before a search. One that takes more
    # ranks only the strings that it has made by then.
    computed_strings_work = 200_000
    # `Next` is split into at most this many actions, since each is compiled and tried on its own.
    alternatives = 2_000
    # An action is inlined at this many calls, which keeps the kernel's program small.
    inlined_calls = 3
    # A memo with a longer key costs more to look up than it saves.
    memo_keys = 24
    # A deeper expression gets a function of its own, since Python limits the nesting of brackets.
    generated_depth = 24
    # Python allows 20 nested blocks, so a conjunction with more loops goes on in another function.
    generated_loops = 12
    # The code of this many generated definitions is kept, which is enough for several specs.
    remembered_definitions = 10_000
    # The kernel gets this share of the memory. The rest is for Python, and for what the kernel does
    # not count.
    kernel_memory_share = 0.8
    # Each of the kernel's threads reserves this much stack for a spec's recursive operators.
    kernel_stack_bytes = 256 << 20
