---- MODULE FoldsTheorems ----
EXTENDS Folds, FiniteSets

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
MapThenFoldSetAC == TRUE  MapThenFoldSetACAddElement == TRUE  MapThenFoldSetBijection == TRUE
MapThenFoldSetDef == TRUE  MapThenFoldSetDisjointUnion == TRUE  MapThenFoldSetEmpty == TRUE
MapThenFoldSetEqual == TRUE  MapThenFoldSetNonempty == TRUE  MapThenFoldSetType == TRUE
====
