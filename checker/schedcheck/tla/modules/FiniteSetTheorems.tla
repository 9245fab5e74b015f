---- MODULE FiniteSetTheorems ----
EXTENDS FiniteSets, Integers, Functions, WellFoundedInduction

FiniteSubsetsOf(S) == {part \in SUBSET S : IsFiniteSet(part)}
StrictSubsetOrdering(S) == {<<part, whole>> \in (SUBSET S) \X (SUBSET S) : part # whole /\ part \subseteq whole}

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
FS_AddElement == TRUE  FS_Bijection == TRUE  FS_BoundedSetOfNaturals == TRUE  FS_CardinalityType == TRUE
FS_CountingElements == TRUE  FS_Difference == TRUE  FS_EmptySet == TRUE  FS_FiniteSubsetsOfFinite == TRUE
FS_Image == TRUE  FS_Induction == TRUE  FS_Injection == TRUE  FS_Intersection == TRUE  FS_Interval == TRUE
FS_MajoritiesIntersect == TRUE  FS_NatBijection == TRUE  FS_NatSurjection == TRUE  FS_PigeonHole == TRUE
FS_Product == TRUE  FS_RemoveElement == TRUE  FS_SUBSET == TRUE  FS_SameCardinalityBij == TRUE  FS_Singleton == TRUE
FS_StrictSubsetOrderingWellFounded == TRUE  FS_Subset == TRUE  FS_SurjCardinalityBound == TRUE
FS_SurjSameCardinalityImpliesInj == TRUE  FS_Surjection == TRUE  FS_UNION == TRUE  FS_Union == TRUE
FS_WFInduction == TRUE
====
