---- MODULE FiniteSetsExtTheorems ----
EXTENDS FiniteSetsExt, FiniteSets, Integers

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
FoldSetAC == TRUE  FoldSetACAddElement == TRUE  FoldSetDisjointUnion == TRUE  FoldSetEmpty == TRUE
FoldSetNonempty == TRUE  FoldSetType == TRUE  MapThenSumSetAddElement == TRUE  MapThenSumSetDisjointUnion == TRUE
MapThenSumSetEmpty == TRUE  MapThenSumSetInt == TRUE  MapThenSumSetMonotonic == TRUE  MapThenSumSetNat == TRUE
MapThenSumSetNatSubset == TRUE  MapThenSumSetNonempty == TRUE  MapThenSumSetStrictlyMonotonic == TRUE
MapThenSumSetZero == TRUE  MaxInt == TRUE  MaxIntBounded == TRUE  MaxIntFinite == TRUE  MaxInterval == TRUE
MinInt == TRUE  MinIntBounded == TRUE  MinIntFinite == TRUE  MinInterval == TRUE  MinNat == TRUE
ProductSetAddElement == TRUE  ProductSetDisjointUnion == TRUE  ProductSetEmpty == TRUE  ProductSetInt == TRUE
ProductSetNat == TRUE  ProductSetNatOne == TRUE  ProductSetNatSubset == TRUE  ProductSetNonempty == TRUE
ProductSetZero == TRUE  SumSetAddElement == TRUE  SumSetDisjointUnion == TRUE  SumSetEmpty == TRUE  SumSetInt == TRUE
SumSetNat == TRUE  SumSetNatSubset == TRUE  SumSetNatZero == TRUE  SumSetNonempty == TRUE
SupersetOfMajorityIsMajority == TRUE
====
