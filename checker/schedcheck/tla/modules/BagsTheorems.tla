---- MODULE BagsTheorems ----
EXTENDS Bags
LOCAL INSTANCE Naturals
LOCAL INSTANCE FiniteSets

Scaling(n, B) == IF n = 0 THEN EmptyBag ELSE [item \in DOMAIN B |-> B[item] * n]
SeqToBag(s) == [item \in {s[i] : i \in DOMAIN s} |-> Cardinality({i \in DOMAIN s : s[i] = item})]

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
Bags_CopiesInBagsInMonotone == TRUE  Bags_CopiesInScaling == TRUE  Bags_CopiesInSetToBag == TRUE
Bags_Difference == TRUE  Bags_DifferenceSqsubset == TRUE  Bags_EmptyBag == TRUE  Bags_EmptyBagOperations == TRUE
Bags_Inverse == TRUE  Bags_Inverse1 == TRUE  Bags_IsABagSeqToBag == TRUE  Bags_Scaling == TRUE
Bags_ScalingMonotonic == TRUE  Bags_SetToBagEquality == TRUE  Bags_SetToBagIsABag == TRUE
Bags_SqsubsetPO_Reflexivity == TRUE  Bags_SqsubseteqPO_AntiSymmetry == TRUE  Bags_SqsubseteqPO_Transitivity == TRUE
Bags_Union == TRUE  Bags_UnionAssociative == TRUE  Bags_UnionCommutative == TRUE  Bags_UnionSqSubset == TRUE
====
