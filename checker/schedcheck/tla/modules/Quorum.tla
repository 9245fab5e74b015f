---- MODULE Quorum ----
QuorumSystem(S) ==
  LET Overlap(quorums) == \A a, b \in quorums : a \cap b # {}
      HasSupersets(quorums) == \A quorum \in quorums, more \in SUBSET S : quorum \cup more \in quorums
  IN {quorums \in (SUBSET (SUBSET S)) \ {{}} : Overlap(quorums) /\ HasSupersets(quorums)}
====
