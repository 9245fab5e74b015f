---- MODULE FunctionTheorems ----
EXTENDS Functions, Integers, FiniteSets

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
FoldFunctionAC == TRUE  FoldFunctionACExcept == TRUE  FoldFunctionEmpty == TRUE  FoldFunctionNonempty == TRUE
FoldFunctionOnSetAC == TRUE  FoldFunctionOnSetACAddIndex == TRUE  FoldFunctionOnSetACExcept == TRUE
FoldFunctionOnSetDisjointUnion == TRUE  FoldFunctionOnSetEmpty == TRUE  FoldFunctionOnSetEqual == TRUE
FoldFunctionOnSetNonempty == TRUE  FoldFunctionOnSetType == TRUE  FoldFunctionType == TRUE  Fun_BijInverse == TRUE
Fun_BijRestrict == TRUE  Fun_BijTransitive == TRUE  Fun_BijectionProperties == TRUE
Fun_CantorBernsteinSchroeder == TRUE  Fun_CantorBernsteinSchroeder_Lemma == TRUE  Fun_ExistInjAndSurjThenBij == TRUE
Fun_ExistSurjAndSurjThenBij == TRUE  Fun_ExistsBij == TRUE  Fun_ExistsBijEquiv == TRUE  Fun_ExistsBijInterval == TRUE
Fun_ExistsBijReflexive == TRUE  Fun_ExistsBijSymmetric == TRUE  Fun_ExistsBijTransitive == TRUE
Fun_ExistsInj == TRUE  Fun_ExistsInjReflexive == TRUE  Fun_ExistsInjTransitive == TRUE  Fun_ExistsSurj == TRUE
Fun_ExistsSurjMeansExistsRevInj == TRUE  Fun_ExistsSurjReflexive == TRUE  Fun_ExistsSurjSubset == TRUE
Fun_ExistsSurjTransitive == TRUE  Fun_InjInverse == TRUE  Fun_InjMeansBijImage == TRUE  Fun_InjTransitive == TRUE
Fun_InjectionProperties == TRUE  Fun_InverseProperties == TRUE  Fun_IsBij == TRUE  Fun_IsInj == TRUE
Fun_IsSurj == TRUE  Fun_NatBijAddElem == TRUE  Fun_NatBijEmpty == TRUE  Fun_NatBijSame == TRUE
Fun_NatBijSingleton == TRUE  Fun_NatBijSubElem == TRUE  Fun_NatBijSubset == TRUE  Fun_NatInjLeq == TRUE
Fun_NatSurjEquivNatBij == TRUE  Fun_NatSurjImpliesNatBij == TRUE  Fun_RangeProperties == TRUE
Fun_RestrictProperties == TRUE  Fun_SmallestSurjectionIsBijection == TRUE  Fun_SurjInverse == TRUE
Fun_SurjTransitive == TRUE  Fun_SurjectionProperties == TRUE  SumFunctionConst == TRUE  SumFunctionEmpty == TRUE
SumFunctionExcept == TRUE  SumFunctionInt == TRUE  SumFunctionMonotonic == TRUE  SumFunctionNat == TRUE
SumFunctionNatOnSubset == TRUE  SumFunctionNonempty == TRUE  SumFunctionOnSetAddIndex == TRUE
SumFunctionOnSetConst == TRUE  SumFunctionOnSetDisjointUnion == TRUE  SumFunctionOnSetEmpty == TRUE
SumFunctionOnSetEqual == TRUE  SumFunctionOnSetExcept == TRUE  SumFunctionOnSetInt == TRUE
SumFunctionOnSetMonotonic == TRUE  SumFunctionOnSetNat == TRUE  SumFunctionOnSetNonempty == TRUE
SumFunctionOnSetRemoveIndex == TRUE  SumFunctionOnSetStrictlyMonotonic == TRUE  SumFunctionOnSetZero == TRUE
SumFunctionStrictlyMonotonic == TRUE  SumFunctionZero == TRUE
====
