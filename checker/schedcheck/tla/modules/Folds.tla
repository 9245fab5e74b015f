-------------------------------- MODULE Folds -------------------------------
\* The member that is picked first is combined last.
MapThenFoldSet(op(_, _), base, map(_), pick(_), set) ==
    LET RECURSIVE Go(_)
        Go(rest) == IF rest = {} THEN base ELSE LET next == pick(rest) IN op(map(next), Go(rest \ {next}))
    IN  Go(set)
=============================================================================
