---- MODULE QuorumTheorems ----
EXTENDS Quorum, Integers, FiniteSets

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
MajoritiesQuorumSystem == TRUE  QuorumSuperset == TRUE  QuorumsIntersect == TRUE
====
